"""What a project means: its servers, handlers, questions, state and effects, and the SDK version in use."""
