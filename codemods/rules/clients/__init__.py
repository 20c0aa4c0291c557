"""Code that calls a server."""
