"""Labels that are amounts."""
