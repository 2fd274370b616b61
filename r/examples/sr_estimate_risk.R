X <- matrix(rnorm(400), ncol = 2)
squared_errors <- (X[, 1] + 1)^2
sr_estimate_risk(squared_errors, X, X + 0.5, metric = "rmse")
