"""Files, coordinate systems and nodata."""
