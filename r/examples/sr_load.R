source("scene.R")

a <- sr_assess(plots, predictors, "carbon", model = "linear", compare = FALSE, max_refits = 4)
sr_load(sr_save(a, tempfile(), maps = FALSE))$estimate
