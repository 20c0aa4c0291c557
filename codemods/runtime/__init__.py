"""Code that `fix` copies into a project, definition by definition. The toolkit reads it and never imports it."""
