# What R adds to the verbs, and the functions that only R has.

# Calling this with any argument raises R's own error for one that is unused.
no_other_arguments <- function() NULL

# `frame` holds the arguments of the verb `name`, and `caller` is where a model's own call finds its variables.
call_verb <- function(name, frame, caller, class) {
  arguments <- lapply(stats::setNames(nm = ls(frame)), get, envir = frame)
  required <- names(Filter(is.symbol, formals(get(name, topenv()))))
  for (each in intersect(required, names(Filter(is.null, arguments)))) {
    stop_with(sprintf("%s= is NULL; give it a value.", each), "spatialrisk_input_error")
  }
  if (name == "sr_load") {
    return(opened(arguments$path, arguments$model, caller))
  }
  arguments <- with_r_models(arguments, name, caller)
  own <- attr(arguments, "own")
  if (inherits(arguments[["folds"]], "sr_folds")) arguments$folds <- arguments$folds$labels
  arguments <- Map(without_names, arguments, names(arguments))
  value <- run(name, with_levels(arguments))
  finish <- finishers[[name]]
  if (is.null(finish)) finish <- function(result, ...) result
  finish(as_r(value, class), value = value, arguments = arguments, own = own)
}

# Python gets a named vector as a mapping. But the names of rows mean nothing, and those of bounds give their order.
without_names <- function(value, option) {
  bounds <- c("xmin", "ymin", "xmax", "ymax")
  if (!is.atomic(value) || inherits(value, "bbox") || is.null(names(value))) {
    return(value)
  }
  if (setequal(names(value), bounds)) {
    return(unname(value[bounds]))
  }
  if (option %in% c("folds", "losses", "groups", "label", "labels", "limits", "features", "categorical")) unname(value) else value
}

with_r_models <- function(arguments, name, caller) {
  model <- arguments[["model"]]
  if (name == "sr_adapt" && !is.character(model)) {
    stop_with("sr_adapt trains a named model; for an R model, pass it the weights of sr_weights().", "spatialrisk_input_error")
  }
  option <- Find(function(each) !is.null(arguments[[each]]), c("model", "models", "candidates"))
  if (name == "sr_adapt" || is.null(option)) {
    return(arguments)
  }
  convert <- if (option == "model") as_model else as_models
  label <- if (is.null(arguments[["label"]])) "present" else arguments[["label"]]
  target <- list(names = names(arguments[["target"]]), factors = factor_levels(arguments[["target"]]))
  own <- convert(arguments[[option]], arguments$samples, target, label, caller)
  arguments[[option]] <- own[[if (option == "model") "model" else "models"]]
  structure(with_features(arguments, own$features), own = own[["functions"]])
}

as_r <- function(value, class) {
  if (is_table(value)) {
    table <- from_python(value)
    return(structure(table, class = c(class, class(table))))
  }
  if (!is.null(class)) {
    return(as_result(value, class))
  }
  copy <- tempfile(fileext = ".tif")
  bridge("io.output.maps")$write_bands(value, copy)
  terra::rast(copy)
}

with_maps <- function(result, arguments, own = NULL, ...) {
  kept(result, own, place = arguments)
}

# A verb needs one of these only where R's result holds more than the engine's.
finishers <- list(
  sr_assess = with_maps,
  sr_assess_change = function(result, ...) kept(result),
  sr_map_species = with_maps,
  sr_map_all_species = function(result, value, arguments, ...) {
    mapped <- result$table$species[result$table$error == ""]
    factors <- known_levels(value$get(mapped[1]))
    result$maps <- lapply(stats::setNames(nm = mapped), function(name) {
      structure(as_result(value$get(name), "sr_species"), factors = factors)
    })
    structure(result, factors = factors)
  },
  sr_verify = function(result, arguments, ...) {
    earlier <- attr(arguments$assessment, "engine")
    result <- kept(result, earlier$own)
    attr(result, "engine")$place <- earlier$place
    result
  },
  sr_tune = function(result, value, arguments, ...) {
    result$importance <- unlist(result$importance)
    result$features <- unlist(result$features)
    result$model <- value$model
    result$assessment <- with_maps(as_result(value$assessment, "sr_assessment"), arguments)
    result
  },
  sr_design_sample = function(result, value, ...) {
    message(reticulate::py_to_r(value$attrs$get("summary")))
    structure(result, precision = reticulate::py_to_r(value$attrs$get("precision")))
  },
  sr_compare_maps = function(result, value, ...) {
    for (note in reticulate::py_to_r(value$attrs$get("notes"))) message(note)
    classes <- value$attrs$get("classes")
    if (length(reticulate::py_to_r(classes))) {
      attr(result, "classes") <- from_python(reticulate::import("pandas", convert = FALSE)$DataFrame(classes))
    }
    result
  },
  sr_weights = function(result, ...) {
    result$weights <- result$layer$weight
    result
  },
  sr_folds = function(result, ...) {
    result$labels <- as.integer(result$labels)
    rows <- seq_along(result$labels)
    result$indexOut <- split(rows, sprintf("Fold%02d", result$labels))
    result$index <- lapply(result$indexOut, function(test) rows[-test])
    result
  }
)

sr_explain <- function(x) {
  as_result(run("explain", list(), list(x)), "sr_explanation")
}

sr_range_change <- function(x, target) {
  from_python(run("range_change", list(), list(x, in_codes_of(x, target))))
}

sr_rsample <- function(folds, data = folds$layer) {
  splits <- Map(function(train, test) rsample::make_splits(list(analysis = train, assessment = test), data), folds$index, folds$indexOut)
  rsample::manual_rset(unname(splits), names(splits))
}
