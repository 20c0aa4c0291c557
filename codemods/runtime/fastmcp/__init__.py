"""For servers on the standalone `fastmcp`."""
