hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
names(hill) <- "height"
carbon <- hill / 50 + sin(terra::init(hill, "x") / 60)
plots <- sf::st_as_sf(expand.grid(x = c(105, 255), y = seq(5, 865, 20)), coords = c("x", "y"), crs = 2193)
plots$carbon <- terra::extract(carbon, plots)[[2]]
a <- sr_assess(plots, hill, "carbon", model = "lm", compare = FALSE, max_refits = 4)

points <- sr_design_sample(a, n = 40)
points$carbon <- terra::extract(carbon, points)[[2]]
sr_verify(a, points, "carbon")
