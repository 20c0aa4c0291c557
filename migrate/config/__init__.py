"""What users store for the toolkit to read: the config table, the choice of rules, the baseline."""
