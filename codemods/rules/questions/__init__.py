"""Elicitation, sampling and roots."""
