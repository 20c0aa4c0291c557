"""Serving over HTTP, and who is let in."""
