"""One raster, from a file, a server or memory."""
