hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
before <- 1 + (hill > 170)
after <- 1 + (hill > 160)
legend <- c("1" = "forest", "2" = "other")
points <- sr_design_sample(before, n = 100, after = after, legend = legend, focus = "forest -> other", buffer = 1)
height <- terra::extract(hill, points)[[2]]
points$then <- ifelse(height > 170, "other", "forest")
points$now <- ifelse(height > 158, "other", "forest")
