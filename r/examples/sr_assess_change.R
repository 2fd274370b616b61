source("dates.R")

factors <- list("forest -> other" = c(350, 40))
change <- sr_assess_change(points, before, after, c("then", "now"), legend = legend, factors = factors, unit = "t CO2/ha")
change$emissions
