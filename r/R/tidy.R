# summary and confint, and the methods for broom's and ggplot2's generics.

# A row for each figure of `table`, whose columns `values` hold the estimate and the ends of its interval.
figure_rows <- function(term, table, values) {
  if (!NROW(table) || !all(values %in% names(table))) {
    return(NULL)
  }
  column <- function(name, otherwise) if (is.null(table[[name]])) otherwise else as.character(table[[name]])
  rows <- data.frame(term = term, zone = column("zone", "all"), class = column("class", NA_character_))
  rows[c("estimate", "conf.low", "conf.high")] <- lapply(values, function(name) table[[name]])
  rows[!is.na(rows$estimate), ]
}

one_figure <- function(term, estimate, interval) {
  if (length(estimate) && length(interval)) figure_rows(term, data.frame(a = estimate, b = interval[1], c = interval[2]), c("a", "b", "c"))
}

check_level <- function(x, level) {
  if (!isTRUE(all.equal(level, x$level))) {
    stop_with(sprintf("This result has %g%% intervals; run it again with level = %g.", 100 * x$level, level), "spatialrisk_input_error")
  }
}

tidy.sr_assessment <- function(x, conf.level = x$level, ...) {
  check_level(x, conf.level)
  means <- c("mean", "low", "high")
  totals <- c("total", "total_low", "total_high")
  is_classes <- x$task == "classification"
  rows <- rbind(
    one_figure(x$metric, x$estimate, x$interval),
    one_figure("bias", x[["bias"]], x$bias_interval),
    one_figure("r_squared", x[["r2"]], x$r2_interval),
    figure_rows(x$metric, x[["zones"]], c("estimate", "low", "high")),
    figure_rows(if (is_classes) "share" else "mean", x[["totals"]], means),
    figure_rows(if (is_classes) "area_ha" else "total", x[["totals"]], totals),
    if (is_classes) figure_rows(paste0(x[["change"]]$figure, "_ha"), x[["change"]], totals),
    figure_rows("emissions", x[["emissions"]], totals)
  )
  `rownames<-`(rows, NULL)
}

tidy.sr_species <- function(x, conf.level = x$level, ...) {
  check_level(x, conf.level)
  ranges <- figure_rows(paste0("range_ha_", x$thresholds[[1]]), x$thresholds, c("area_ha", "area_ha_low", "area_ha_high"))
  rbind(one_figure("auc", x$estimate, x$interval), ranges)[c("term", "estimate", "conf.low", "conf.high")]
}

tidy.sr_result <- function(x, ...) {
  as.data.frame(x)
}

glance.sr_result <- function(x, ...) {
  ends <- list(conf.low = x[["interval"]][1], conf.high = x[["interval"]][2])
  is_single <- function(value) is.atomic(value) && length(value) == 1
  figures <- c(unclass(x)[setdiff(names(x), c("summary", "answer"))], ends)
  figures <- Filter(is_single, figures[!grepl("notes|reasons", names(figures))])
  first <- intersect(c("metric", "estimate", "conf.low", "conf.high", "level", "verdict"), names(figures))
  data.frame(figures[union(first, names(figures))], check.names = FALSE)
}

confint.sr_assessment <- function(object, parm, level = object$level, ...) {
  check_level(object, level)
  rows <- figures_of(object)
  if (!missing(parm) && is.character(parm) && !all(parm %in% rows$term)) {
    stop_with(sprintf("parm= takes any of %s.", toString(unique(rows$term))), "spatialrisk_input_error")
  }
  rows <- rows[if (missing(parm)) 1 else if (is.character(parm)) rows$term %in% parm else parm, ]
  parts <- rows[intersect(c("term", "class", "zone"), names(rows))]
  names <- apply(parts, 1, function(row) paste(setdiff(row, c(NA, "all")), collapse = ": "))
  ends <- paste(format(100 * (1 + c(-1, 1) * level) / 2, trim = TRUE), "%")
  matrix(c(rows$conf.low, rows$conf.high), ncol = 2, dimnames = list(unname(names), ends))
}

confint.sr_species <- confint.sr_assessment

summary.sr_result <- function(object, ...) {
  has_answer <- inherits(object, c("sr_assessment", "sr_species"))
  parts <- list(text = object[[if (has_answer) "answer" else "summary"]], figures = if (has_answer) figures_of(object))
  structure(parts, class = "summary.sr_result")
}

figures_of <- function(x) {
  if (inherits(x, "sr_species")) tidy.sr_species(x) else tidy.sr_assessment(x)
}

print.summary.sr_result <- function(x, ...) {
  writeLines(if (is.null(x$figures)) x$text else strwrap(strsplit(x$text, "\n")[[1]], exdent = 2))
  if (!is.null(x$figures)) {
    shown <- Filter(function(column) !all(is.na(column)), x$figures)
    readable <- function(column) if (is.numeric(column)) trimws(formatC(signif(column, 3), format = "fg", big.mark = ",", digits = 3)) else column
    cat("\n")
    print(data.frame(lapply(shown, readable)), row.names = FALSE, na.print = "")
  }
  invisible(x)
}

# ggplot2's mapping of aesthetics to the columns of these names.
columns <- function(...) {
  do.call(ggplot2::aes, lapply(list(...), as.name))
}

ggplot_map <- function(x, name) {
  maps <- maps_with(x, name)
  colours <- if (name == "prediction") unlist(x$diagnostics$class_colours)
  scale <- if (is.null(colours)) {
    ggplot2::scale_fill_viridis_c(aesthetics = c("colour", "fill"))
  } else {
    ggplot2::scale_fill_manual(values = colours, aesthetics = c("colour", "fill"))
  }
  layers <- if (inherits(maps, "SpatRaster")) {
    cells <- terra::spatSample(maps[[name]], min(terra::ncell(maps), 25e4), "regular", as.raster = TRUE)
    cells <- stats::setNames(terra::as.data.frame(cells, xy = TRUE), c("x", "y", "value"))
    list(ggplot2::geom_raster(columns(x = "x", y = "y", fill = "value"), cells), ggplot2::coord_sf(crs = terra::crs(maps)))
  } else {
    ggplot2::geom_sf(columns(colour = name), maps, size = 0.8)
  }
  ggplot2::ggplot() + layers + scale + ggplot2::labs(title = map_title(x, name), x = NULL, y = NULL, fill = NULL, colour = NULL)
}

autoplot.sr_assessment <- function(object, name = NULL, ...) {
  if (!is.null(name)) {
    return(ggplot_map(object, name))
  }
  table <- titled_methods(object)
  table$is_chosen <- table[[1]] == object$method_titles[[object$method]]
  table$name <- factor(table[[1]], rev(table[[1]]))
  ggplot2::ggplot(table, columns(x = "estimate", xmin = "low", xmax = "high", y = "name", colour = "is_chosen")) +
    ggplot2::geom_pointrange() +
    ggplot2::scale_colour_manual(values = c("FALSE" = blue, "TRUE" = orange), guide = "none") +
    ggplot2::labs(x = sprintf("%s, with %g%% intervals", object$metric, 100 * object$level), y = NULL)
}

autoplot.sr_species <- function(object, name = "suitability", ...) {
  ggplot_map(object, name)
}

autoplot.sr_explanation <- function(object, ...) {
  table <- utils::head(object$importance, 15)
  table$name <- factor(table[[1]], rev(table[[1]]))
  ggplot2::ggplot(table, columns(x = "importance", y = "name")) +
    ggplot2::geom_col(fill = blue) +
    ggplot2::labs(x = "Share of the importance", y = NULL)
}
