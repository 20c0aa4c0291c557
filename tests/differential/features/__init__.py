"""The matrix. Each module here has a `FLAVOUR` and a list of `FEATURES`."""
