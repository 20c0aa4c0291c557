"""For servers on the low-level `Server`."""
