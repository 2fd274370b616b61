source("scene.R")

found <- sr_applicability(plots, predictors, importance = c(height = 2, slope = 1))
found$inside_share
plot(found)
