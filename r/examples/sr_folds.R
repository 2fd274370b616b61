source("scene.R")

folds <- sr_folds(plots, predictors, n_splits = 5)
plot(folds)
if (requireNamespace("caret", quietly = TRUE)) {
  control <- caret::trainControl("cv", index = folds$index, indexOut = folds$indexOut)
}
if (requireNamespace("rsample", quietly = TRUE)) sr_rsample(folds)
