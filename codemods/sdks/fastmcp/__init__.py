"""The standalone `fastmcp` package."""
