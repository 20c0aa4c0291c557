"""The protocol's models and errors."""
