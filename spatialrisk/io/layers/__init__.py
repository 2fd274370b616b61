"""Points and polygons, from files, tables or memory."""
