# Writes maxnet.csv: simulated cells, the order in which they become presences, and the predictions of maxnet 0.1.4.
library(maxnet)
set.seed(1)
cells <- data.frame(heat = round(rnorm(400, 12, 3), 2), rain = round(rexp(400, 1 / 800)), soil = factor(sample(c("clay", "loam", "sand"), 400, TRUE)))
liking <- with(cells, exp(-(heat - 13)^2 / 6 + pmin(rain, 900) / 500 + (soil == "clay")))
table <- cbind(cells, order = rank(rexp(400) / liking))
for (count in c(8, 12, 40, 120)) {
  fit <- maxnet(rep(1:0, c(count, 400)), rbind(cells[table$order <= count, ], cells), addsamplestobackground = FALSE)
  table[[paste0("maxnet_", count)]] <- round(c(predict(fit, cells, type = "cloglog")), 4)
}
write.csv(table, "maxnet.csv", row.names = FALSE, quote = FALSE)
