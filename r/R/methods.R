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

as.data.frame.sr_explanation <- function(x, ...) {
  x$importance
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

predict.sr_assessment <- function(object, newdata = NULL, ..., map_raster = NULL, area = NULL, coords = NULL, crs = NULL,
                                  encoding = NULL) {
  no_other_arguments(...)
  factors <- attr(object, "factors")
  options <- list(target = newdata, map_raster = map_raster, area = area, coords = coords, crs = crs, encoding = encoding)
  options <- Filter(Negate(is.null), options)
  if (is.null(newdata) && is.null(map_raster)) {
    place <- own_place(object)
    options <- c(options, place[setdiff(names(place), names(options))])
  }
  newdata <- options[["target"]]
  options$target <- in_codes_of(object, newdata)
  found <- run("predict", Map(without_names, options, names(options)), list(object))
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
  if (is.null(newdata) && identical(names(own_place(object)), "target")) newdata <- own_place(object)$target
  options <- list(n = nsim, random_state = seed, target = in_codes_of(object, newdata))
  draws <- run("simulate", options, list(object))
  copy <- tempfile(fileext = ".tif")
  found <- run("hand_over", list(), list(draws, copy))
  if (is_table(found)) from_python(found) else terra::rast(copy)
}

# The maps that hold `name`. A result that has lost its maps still has some thousands of its cells.
maps_with <- function(x, name) {
  has_cells <- inherits(x, "sr_assessment")
  maps <- tryCatch(predict(x), spatialrisk_input_error = function(error) if (!has_cells) stop(error))
  offered <- names(maps)
  if (has_cells && !name %in% names(maps)) maps <- from_python(engine_object(x)$cells)
  if (!name %in% names(maps) || !inherits(maps, c("SpatRaster", "sf"))) {
    stop_with(sprintf("There is no map '%s' to draw; for a target with coordinates, choose from %s.", name, toString(offered)), "spatialrisk_input_error")
  }
  maps
}

map_title <- function(x, name) {
  c(x$layer_titles[[name]], name)[1]
}

plot_map <- function(x, name, main = map_title(x, name), ...) {
  maps <- maps_with(x, name)
  if (inherits(maps, "SpatRaster")) {
    return(terra::plot(maps[[name]], main = main, ...))
  }
  colours <- if (name == "prediction") unlist(x$diagnostics$class_colours)
  if (!is.null(colours)) maps$prediction <- factor(maps$prediction, names(colours))
  graphics::plot(maps[name], main = main, pch = 20, pal = if (is.null(colours)) grDevices::hcl.colors else unname(colours), ...)
}

# The table of the methods, each once and under the name that `print` gives it.
titled_methods <- function(x) {
  table <- x$table[x$table[[1]] %in% names(x$method_titles), ]
  table[[1]] <- unlist(x$method_titles[table[[1]]], use.names = FALSE)
  table
}

plot.sr_assessment <- function(x, name = NULL, ...) {
  if (is.null(name)) {
    plot_intervals(titled_methods(x), x$method_titles[[x$method]], sprintf("%s, with %g%% intervals", x$metric, 100 * x$level))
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

# The curves of the first predictors, with a `class` for each. Two classes need only the second's.
first_curves <- function(x, n = 8) {
  curves <- x$curves[x$curves$predictor %in% utils::head(unique(x$curves$predictor), n), ]
  if (is.null(curves[["class"]])) curves$class <- ""
  classes <- unique(curves$class)
  if (length(classes) == 2) curves <- curves[curves$class == classes[2], ]
  curves$predictor <- factor(curves$predictor, unique(curves$predictor))
  curves$class <- factor(curves$class, unique(curves$class))
  curves
}

plot.sr_explanation <- function(x, ...) {
  curves <- first_curves(x)
  colours <- if (nlevels(curves$class) == 1) blue else grDevices::hcl.colors(nlevels(curves$class), "Dark 3")
  before <- graphics::par(mfrow = rev(grDevices::n2mfrow(1 + nlevels(curves$predictor))), mar = c(4, 5, 1, 1))
  on.exit(graphics::par(before))
  first <- utils::head(x$importance, 12)
  graphics::barplot(rev(100 * first$importance),
    names.arg = rev(abbreviate(first[[1]], 10)), horiz = TRUE, las = 1, col = blue, border = NA, xlab = "Importance (%)"
  )
  for (own in split(curves, curves$predictor)) {
    is_category <- all(is.na(own$value))
    if (is_category) own$value <- match(own$level, unique(own$level))
    graphics::plot(range(own$value), range(curves$response),
      type = "n", xaxt = if (is_category) "n" else "s", xlab = as.character(own$predictor[1]), ylab = x$title
    )
    if (is_category) graphics::axis(1, unique(own$value), unique(own$level))
    for (curve in split(own, own$class)) {
      draw <- function(values, ...) {
        graphics::lines(curve$value, values, type = if (is_category) "p" else "l", col = colours[curve$class[1]], ...)
      }
      draw(curve$response, lty = 2)
      draw(ifelse(curve$sampled, curve$response, NA), lwd = 2, pch = 19)
    }
  }
  if (nzchar(levels(curves$class)[1])) graphics::legend("topright", levels(curves$class), col = colours, lwd = 2, bty = "n")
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
