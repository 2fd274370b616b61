source("scene.R")

ranking <- sr_select_models(c("lm", "knn"), plots, predictors, "carbon", max_refits = 4)
ranking
plot(ranking)
