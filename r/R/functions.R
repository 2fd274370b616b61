# The Python functions, with the prefix sr_. `...` takes their other options by name.

sr_assess <- function(samples, target = NULL, label, model = NULL, ...) {
  own <- as_model(model, samples, target, label, parent.frame())
  arguments <- with_features(list(samples = samples, target = target, label = label, model = own$model, ...), own$features)
  result <- as_result(run("sr_assess", with_levels(arguments)), "sr_assessment")
  structure(result, factors = factor_levels(target))
}

sr_save <- function(x, path, overwrite = FALSE, ...) {
  run("save", list(overwrite = overwrite, ...), list(x, path.expand(path)))
  invisible(path)
}

sr_load <- function(path) {
  as_result(run("sr_load", list(path = path)), "sr_assessment")
}

sr_suggest_samples <- function(assessment, n = 30, area = NULL, ...) {
  from_python(run("sr_suggest_samples", list(assessment = assessment, n = n, area = area, ...)))
}

sr_design_sample <- function(source, n = NULL, precision = NULL, area = NULL, ...) {
  arguments <- list(source = source, n = n, precision = precision, area = area, ...)
  if (is.null(arguments$legend) && length(factor_levels(source))) arguments$legend <- factor_levels(source)[[1]]
  value <- run("sr_design_sample", arguments)
  message(reticulate::py_to_r(value$attrs$get("summary")))
  structure(from_python(value), precision = reticulate::py_to_r(value$attrs$get("precision")))
}

sr_verify <- function(assessment, checked, label, ...) {
  result <- as_result(run("sr_verify", list(assessment = assessment, checked = checked, label = label, ...)), "sr_assessment")
  structure(result, factors = attr(assessment, "factors"))
}

sr_select_models <- function(candidates, samples, target = NULL, label, ...) {
  own <- as_models(candidates, samples, target, label, parent.frame())
  arguments <- with_features(list(candidates = own$models, samples = samples, target = target, label = label, ...), own$features)
  table <- from_python(run("sr_select_models", with_levels(arguments)))
  structure(table, class = c("sr_ranking", class(table)))
}

sr_tune <- function(samples, target = NULL, label, models = NULL, select_features = FALSE, ...) {
  own <- if (!is.null(models)) as_models(models, samples, target, label, parent.frame())
  arguments <- list(samples = samples, target = target, label = label, models = own$models, select_features = select_features, ...)
  value <- run("sr_tune", with_levels(with_features(arguments, own$features)))
  found <- as_result(value, "sr_tuning")
  found$importance <- unlist(found$importance)
  found$features <- unlist(found$features)
  found$model <- value$model
  found$assessment <- structure(as_result(value$assessment, "sr_assessment"), factors = factor_levels(target))
  found
}

sr_weights <- function(samples, target = NULL, method = "kmm", ...) {
  result <- as_result(run("sr_weights", with_levels(list(samples = samples, target = target, method = method, ...))), "sr_weights")
  result$weights <- result$layer$weight
  result
}

sr_adapt <- function(samples, target = NULL, label, model = "forest", ...) {
  if (!is.character(model)) stop_with("sr_adapt trains a named model; for an R model, pass it the weights of sr_weights().", "spatialrisk_input_error")
  as_result(run("sr_adapt", with_levels(list(samples = samples, target = target, label = label, model = model, ...))), "sr_adaptation")
}

sr_estimate_risk <- function(losses, X, X_target, method = "kmm", ...) {
  as_result(run("sr_estimate_risk", list(losses = unname(losses), X = X, X_target = X_target, method = method, ...)), "sr_risk")
}

sr_applicability <- function(train, target, importance = NULL, folds = NULL, ...) {
  folds <- if (inherits(folds, "sr_folds")) folds$labels else unname(folds)
  arguments <- list(train = train, target = target, importance = importance, folds = folds, ...)
  as_result(run("sr_applicability", with_levels(arguments, "train")), "sr_applicability")
}

sr_lcf <- function(points, window = NULL, other = NULL, ...) {
  as_result(run("sr_lcf", list(points = points, window = window, other = other, ...)), "sr_lcf")
}

sr_split_by_clustering <- function(points, by, ...) {
  as_result(run("sr_split_by_clustering", list(points = points, by = by, ...)), "sr_split")
}

sr_split_by_time <- function(points, time, at, ...) {
  as_result(run("sr_split_by_time", list(points = points, time = time, at = at, ...)), "sr_split")
}

sr_split_by_region <- function(points, area, ...) {
  as_result(run("sr_split_by_region", list(points = points, area = area, ...)), "sr_split")
}

sr_folds <- function(samples, target = NULL, method = "knndm", n_splits = 10, ...) {
  result <- as_result(run("sr_folds", list(samples = samples, target = target, method = method, n_splits = n_splits, ...)), "sr_folds")
  result$labels <- as.integer(result$labels)
  rows <- seq_along(result$labels)
  result$indexOut <- split(rows, sprintf("Fold%02d", result$labels))
  result$index <- lapply(result$indexOut, function(test) rows[-test])
  result
}

sr_rsample <- function(folds, data = folds$layer) {
  splits <- Map(function(train, test) rsample::make_splits(list(analysis = train, assessment = test), data), folds$index, folds$indexOut)
  rsample::manual_rset(unname(splits), names(splits))
}

sr_read_points <- function(path, ...) {
  from_python(run("sr_read_points", list(path = path, ...)))
}

sr_read_stack <- function(paths, ...) {
  copy <- tempfile(fileext = ".tif")
  bridge("io.output.maps")$write_bands(run("sr_read_stack", list(paths = paths, ...)), copy)
  terra::rast(copy)
}
