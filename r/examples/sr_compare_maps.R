source("dates.R")

ranking <- sr_compare_maps(points, list(old = before, new = after), "now", legend = legend)
ranking
attr(ranking, "classes")
