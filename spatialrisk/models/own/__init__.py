"""This package's own models, which take rows with their locations."""
