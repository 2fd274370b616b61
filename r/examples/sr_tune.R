source("scene.R")

best <- sr_tune(plots, predictors, "carbon", max_fits = 60)
best
plot(best)
terra::plot(predict(best$assessment)$prediction)
