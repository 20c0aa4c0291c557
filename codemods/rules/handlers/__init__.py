"""Tools, resources and prompts."""
