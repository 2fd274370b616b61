trees <- data.frame(x = runif(400), y = runif(400), year = rep(2018:2021, each = 100))
sr_split_by_time(trees, "year", at = 2020)
