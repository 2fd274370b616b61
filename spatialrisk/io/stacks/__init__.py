"""Several rasters as named bands on one grid."""
