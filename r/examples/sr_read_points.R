plots <- tempfile(fileext = ".csv")
write.csv(data.frame(E = 500100, N = 5000200, carbon = 3.1), plots, row.names = FALSE)
sr_read_points(plots, coords = c("E", "N"), crs = 32632)
