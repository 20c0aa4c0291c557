"""For servers on `MCPServer`."""
