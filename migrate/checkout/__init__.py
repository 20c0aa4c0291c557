"""The user's working tree: its files, and what git knows of them."""
