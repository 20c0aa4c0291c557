"""Python source: parsed on demand, with names resolved across modules and types inferred."""
