hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
points <- sr_design_sample(hill, n = 60)
points$height <- points$mapped + rnorm(60, mean = 1)
sr_assess(points, label = "height", map_raster = hill, compare = FALSE)$totals
