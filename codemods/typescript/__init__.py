"""Scanning TypeScript and JavaScript. Nothing here rewrites them."""
