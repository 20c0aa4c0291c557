"""What the rules look for in TypeScript, by topic. Each hit carries the code of the rule with the same meaning."""
