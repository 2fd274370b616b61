"""Maps of a species from records of its presence alone."""
