# print, plot and as.data.frame for every result, and predict and simulate for those with maps.

blue <- "#0072B2"
orange <- "#D55E00"

print.sr_result <- function(x, ...) {
  cat(x$summary, "\n", sep = "")
  invisible(x)
}

as.data.frame.sr_result <- function(x, ...) {
  if (!is.null(x[["table"]])) {
    return(x$table)
  }
  if (!is.null(x[["layer"]])) {
    return(as.data.frame(sf::st_drop_geometry(x$layer)))
  }
  data.frame(method = x$method, estimate = x$estimate, low = x$interval[1], high = x$interval[2], naive = x$naive, ess = x$ess)
}

as.data.frame.sr_split <- function(x, ...) {
  side <- function(name) cbind(as.data.frame(sf::st_drop_geometry(x[[name]])), side = name)
  rbind(side("source"), side("target"))
}

as.data.frame.sr_species <- function(x, ...) {
  x$thresholds
}

plot_intervals <- function(table, chosen, title) {
  rows <- rev(seq_len(nrow(table)))
  colours <- ifelse(table[[1]] == chosen, orange, blue)
  before <- graphics::par(mar = c(5, max(8, 1.5 + 0.45 * nchar(table[[1]])), 2, 2))
  on.exit(graphics::par(before))
  graphics::plot(table$estimate, rows,
    xlim = range(table$low, table$high, na.rm = TRUE), ylim = c(0.5, nrow(table) + 0.5),
    pch = 19, col = colours, yaxt = "n", xlab = title, ylab = ""
  )
  graphics::segments(table$low, rows, table$high, rows, col = colours, lwd = 2)
  graphics::axis(2, rows, table[[1]], las = 1)
}

with_classes <- function(maps, facts) {
  if (is.null(facts$class_codes) || !"prediction" %in% names(maps)) {
    return(maps)
  }
  codes <- unlist(facts$class_codes)
  terra::set.cats(maps, "prediction", data.frame(value = unname(codes), prediction = names(codes)))
  terra::coltab(maps, layer = "prediction") <- data.frame(value = unname(codes), colour = unname(unlist(facts$class_colours)))
  maps
}

predict.sr_assessment <- function(object, newdata = NULL, ...) {
  factors <- attr(object, "factors")
  found <- run("predict", list(target = with_codes(newdata, factors), ...), list(object))
  if (!any(grepl("^xarray", class(found)))) {
    table <- from_python(found)
    for (name in intersect(names(factors), names(newdata))) table[[name]] <- newdata[[name]]
    return(table)
  }
  copy <- tempfile(fileext = ".tif")
  bridge("scans.lazy")$write_dataset(found, copy)
  with_classes(terra::rast(copy), object$diagnostics)
}

predict.sr_species <- predict.sr_assessment
predict.sr_species_set <- predict.sr_assessment

simulate.sr_assessment <- function(object, nsim = 100, seed = 0, newdata = NULL, ...) {
  no_other_arguments(...)
  options <- list(n = nsim, random_state = seed, target = with_codes(newdata, attr(object, "factors")))
  draws <- run("simulate", options, list(object))
  copy <- tempfile(fileext = ".tif")
  found <- run("hand_over", list(), list(draws, copy))
  if (is_table(found)) from_python(found) else terra::rast(copy)
}

plot_map <- function(x, name, ...) {
  maps <- predict(x)
  if (!name %in% names(maps) || !inherits(maps, c("SpatRaster", "sf"))) {
    stop_with(sprintf("There is no map '%s' to draw; choose a layer of predict(), for a target with coordinates.", name), "spatialrisk_input_error")
  }
  if (inherits(maps, "SpatRaster")) {
    return(terra::plot(maps[[name]], main = name, ...))
  }
  colours <- if (name == "prediction") unlist(x$diagnostics$class_colours)
  if (!is.null(colours)) maps$prediction <- factor(maps$prediction, names(colours))
  graphics::plot(maps[name], pch = 20, pal = if (is.null(colours)) grDevices::hcl.colors else unname(colours), ...)
}

plot.sr_assessment <- function(x, name = NULL, ...) {
  if (is.null(name)) {
    plot_intervals(x$table, x$method, sprintf("%s, with %g%% intervals", x$metric, 100 * x$level))
  } else {
    plot_map(x, name, ...)
  }
  invisible(x)
}

plot.sr_species <- function(x, name = "suitability", ...) {
  plot_map(x, name, ...)
  invisible(x)
}

plot.sr_species_set <- function(x, name = "n_species", ...) {
  plot_map(x, name, ...)
  invisible(x)
}

plot.sr_ranking <- function(x, ...) {
  plot_intervals(x, x[[1]][1], "Estimated error over the target")
  invisible(x)
}

plot.sr_tuning <- function(x, ...) {
  table <- x$table
  table$low <- table$estimate[1] + table$difference_low
  table$high <- table$estimate[1] + table$difference_high
  plot_intervals(table, x$winner, sprintf("%s, with intervals of the difference from the winner", x$metric))
  invisible(x)
}

plot.sr_risk <- function(x, ...) {
  plot_intervals(as.data.frame(x), x$method, "Estimated risk")
  invisible(x)
}

plot.sr_lcf <- function(x, ...) {
  if (is.null(x[["r"]])) {
    graphics::dotchart(x$table$auc, x$table[[1]], pch = 19, color = blue, xlab = "LCF AUC", ...)
    return(invisible(x))
  }
  curve <- x$table[x$r >= max(x$r) / 50, ]
  graphics::plot(curve$r, curve$lcf, type = "n", ylim = c(-1, 1), xlab = sprintf("Distance (%s)", x$unit), ylab = "LCF", ...)
  if (!is.null(curve[["low"]])) graphics::polygon(c(curve$r, rev(curve$r)), c(curve$low, rev(curve$high)), col = "grey85", border = NA)
  graphics::abline(h = 0, col = "grey50")
  graphics::lines(curve$r, curve$lcf, col = blue, lwd = 2)
  invisible(x)
}

plot.sr_split <- function(x, ...) {
  shapes <- c(sf::st_geometry(x$target), sf::st_geometry(x$source))
  graphics::plot(shapes, col = rep(c(blue, orange), c(x$n_target, x$n_source)), pch = 20, axes = TRUE, ...)
  graphics::legend("topright", c("source", "target"), col = c(orange, blue), pch = 20, bg = "white")
  invisible(x)
}

plot.sr_result <- function(x, ...) {
  column <- c(sr_weights = "weight", sr_folds = "fold", sr_adaptation = "prediction", sr_applicability = "dissimilarity")[[class(x)[1]]]
  if (inherits(x$layer, "sf")) {
    graphics::plot(x$layer[column], pch = 20, pal = grDevices::hcl.colors, ...)
  } else {
    graphics::plot(x$layer[[column]], ylab = column, ...)
  }
  invisible(x)
}
