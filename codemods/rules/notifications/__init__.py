"""Logs, progress and news of changes."""
