source("scene.R")

a <- sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)
plot(sr_suggest_samples(a, n = 10)["rank"])
