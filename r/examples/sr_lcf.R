points <- matrix(runif(600), ncol = 2)
curve <- sr_lcf(points, window = c(0, 0, 1, 1), simulations = 39)
curve$auc
plot(curve)
