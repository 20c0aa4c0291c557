"""The Tasks extension, which `mcp` 2 does not serve."""
