"""Importance weights that make the source rows stand for the target."""
