skip_without_engine <- function() {
  if (!nzchar(Sys.getenv("SPATIALRISK_REQUIRED"))) {
    skip_if_not(reticulate::py_module_available("spatialrisk"), "the Python engine is not installed")
  }
}

set.seed(1)
stack <- terra::rast(nrows = 30, ncols = 30, xmin = 5e5, xmax = 503000, ymin = 5e6, ymax = 5003000, crs = "EPSG:32632")
soil <- terra::setValues(stack, sample(1:2, 900, TRUE))
levels(soil) <- data.frame(id = 1:2, soil = c("clay", "sand"))
stack <- c(terra::setValues(stack, runif(900)), soil)
names(stack) <- c("rain", "soil")
cells <- as.data.frame(stack, xy = TRUE)
cells$mass <- 5 * cells$rain + (cells$soil == "sand") + rnorm(900, sd = 0.3)
cells$cover <- factor(ifelse(cells$mass > 3, "for\u00eat", "grass"))
cells$day <- as.Date("2020-01-01") + 1:900
plots <- sf::st_as_sf(cells[sample(900, 150), ], coords = c("x", "y"), crs = 32632)
table <- sf::st_drop_geometry(plots)
quick <- function(...) sr_assess(plots, stack, ..., compare = FALSE, max_refits = 4)

shows <- function(result) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_output(print(result))
  expect_identical(plot(result), result)
  expect_gt(nrow(as.data.frame(result)), 0)
}
