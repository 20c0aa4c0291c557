"""What each SDK release defines, and what became of the old names."""
