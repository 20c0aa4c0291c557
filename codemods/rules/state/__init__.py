"""What a server remembers about a session."""
