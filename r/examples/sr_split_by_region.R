trees <- data.frame(x = runif(400), y = runif(400))
plot(sr_split_by_region(trees, c(0, 0, 0.5, 1)))
