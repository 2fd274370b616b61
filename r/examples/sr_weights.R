source("scene.R")

w <- sr_weights(plots, predictors)
w
lm(carbon ~ height + slope, plots, weights = w$weights)
