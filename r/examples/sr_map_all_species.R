source("scene.R")

records <- sf::st_as_sf(cells[seq(1, nrow(cells), 41), ], coords = c("x", "y"), crs = 2193)
records$name <- ifelse(records$height > 140, "upland", "lowland")
found <- sr_map_all_species(records, predictors, species = "name")
terra::plot(predict(found)[["n_species"]])
