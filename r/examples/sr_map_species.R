source("scene.R")

summit <- cells[cells$height > 160, c("x", "y")]
records <- sf::st_as_sf(summit[seq(1, nrow(summit), 15), ], coords = c("x", "y"), crs = 2193)
found <- sr_map_species(records, predictors)
found$thresholds
