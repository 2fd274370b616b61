trees <- data.frame(x = runif(400), y = runif(400), kind = c("oak", "ash"))
oak <- trees$kind == "oak"
trees[oak, 1:2] <- round(trees[oak, 1:2]) + runif(400) / 50 # four tight clusters
sr_split_by_clustering(trees, "kind")$groups
