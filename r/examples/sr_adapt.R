source("scene.R")

adapted <- sr_adapt(plots, predictors, "carbon", model = "linear")
map <- sr_save(adapted, tempfile(fileext = ".tif"))
terra::plot(terra::rast(map))
