"""Finds what changes between SDK versions by running both.

A small server is generated from features, run on an old SDK, rewritten by `fix`, and run on the new SDK for a client
of each era. Whole replies are compared. `python -m tests.differential --help` runs the whole matrix, or a part.
"""
