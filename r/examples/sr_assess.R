source("scene.R")

a <- sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)
a
a$interval
plot(a)
