"""The formats in which `scan` and `fix` report."""
