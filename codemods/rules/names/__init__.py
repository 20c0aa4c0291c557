"""Modules, classes and members that have moved or gone."""
