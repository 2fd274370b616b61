# A result's object in the engine, and how it comes back after saveRDS(), which keeps of that only an empty pointer.

most_kept_values <- 5e6 # of a raster in the result itself

# An assessment or a species' map, with what it takes to make its object again.
# `own` has the functions of an R model.
kept <- function(result, own = NULL, place = NULL) {
  engine <- attr(result, "engine")
  factors <- known_levels(engine$object)
  engine$folder <- reticulate::py_to_r(bridge("rbridge.keeping")$packed(engine$object))
  engine$own <- own
  engine$packages <- if (!is.null(own)) intersect(c(packages, "parsnip", "workflows"), loadedNamespaces())
  engine$place <- portable(place)
  result <- structure(result, factors = factors)
  if (inherits(result, "sr_assessment")) {
    result$model <- model_of(result)
    coded <- Filter(function(name) is.numeric(result$samples[[name]]), names(factors))
    result$samples <- with_labels(result$samples, factors[coded], list())
  }
  result
}

# The levels of the target's factors, with which `predict` reads new data.
known_levels <- function(object) {
  levels <- reticulate::py_to_r(bridge("rbridge.keeping")$levels(object))
  lapply(levels, function(known) data.frame(code = unlist(known[[1]]), label = unlist(known[[2]])))
}

# The arguments that give the target, in a form that R can save. NULL if a raster is too large for that.
portable <- function(arguments) {
  place <- Filter(Negate(is.null), arguments[intersect(c("target", "map_raster", "area"), names(arguments))])
  size <- function(value) if (inherits(value, "SpatRaster")) terra::size(value) else if (is.list(value) && !is.object(value)) Inf else 0
  if (any(vapply(place, size, 0) > most_kept_values)) {
    return(NULL)
  }
  lapply(place, function(value) {
    if (inherits(value, "SpatRaster")) {
      return(terra::wrap(value, proxy = FALSE))
    }
    if (inherits(value, "SpatVector")) {
      return(sf::st_as_sf(value))
    }
    if (is.character(value)) normalizePath(value, mustWork = FALSE) else value
  })
}

check_alive <- function(object) {
  if (is.null(object) || reticulate::py_is_null_xptr(object)) {
    stop_with(paste(
      "Of this kind of result, readRDS() brings back only the figures and tables. Run it again.",
      "An assessment or one species' map comes back whole."
    ), "spatialrisk_input_error")
  }
  object
}

engine_object <- function(result) {
  engine <- attr(result, "engine")
  if (!is.null(engine$folder) && reticulate::py_is_null_xptr(engine$object)) {
    archive <- tempfile(fileext = ".zip")
    writeBin(engine$folder, archive)
    folder <- tempfile()
    utils::unzip(archive, exdir = folder)
    for (package in engine$packages) requireNamespace(package, quietly = TRUE)
    engine$object <- run("sr_load", list(path = folder, model = remote_model(engine$own)))
    engine$is_restored <- TRUE
  }
  check_alive(engine$object)
}

# The arguments that stand for the result's own target, where the engine no longer knows it.
own_place <- function(result) {
  engine_object(result)
  engine <- attr(result, "engine")
  if (isTRUE(engine$is_restored)) lapply(engine$place, terra::unwrap) else list()
}

# The model that was fitted on all samples: R's own object, or one that stands for the engine's.
model_of <- function(result) {
  engine <- attr(result, "engine")
  if (!is.null(engine$own)) {
    fitted <- reticulate::py_to_r(engine$object$model$predictor_(NULL))$model
    return(if (inherits(fitted, "sr_refit")) fitted$model else fitted)
  }
  if (isTRUE(result$diagnostics$refits > 0)) {
    description <- list(description = result$diagnostics$model)
    structure(description, class = "sr_model", engine = engine, factors = attr(result, "factors"))
  }
}

print.sr_model <- function(x, ...) {
  cat(x$description, "\n", sep = "")
  invisible(x)
}

predict.sr_model <- function(object, newdata, ...) {
  no_other_arguments(...)
  result <- structure(object, class = "sr_result")
  if (inherits(newdata, c("sf", "SpatRaster", "SpatVector"))) {
    return(predict.sr_assessment(result, newdata)[["prediction"]])
  }
  from_python(run("ask_model", list(), list(result, in_codes_of(object, newdata))))$prediction
}

sr_save <- function(x, path, overwrite = FALSE, maps = NULL, title = NULL, scenario = NULL) {
  options <- list(overwrite = overwrite, maps = maps, title = title, scenario = in_codes_of(x, scenario))
  run("save", options, list(x, path.expand(path)))
  invisible(path)
}

# The result in a folder. An R `model` is read against the samples that the folder holds.
opened <- function(path, model, caller) {
  value <- run("sr_load", list(path = path))
  class <- if (reticulate::py_has_attr(value, "boyce")) "sr_species" else "sr_assessment"
  result <- kept(as_result(value, class))
  if (is.null(model)) {
    return(result)
  }
  label <- if (class == "sr_assessment") reticulate::py_to_r(value$options$get("label")) else "present"
  own <- as_model(model, result[["samples"]], list(names = result$inputs$name, factors = attr(result, "factors")), label, caller)
  kept(as_result(run("sr_load", list(path = path, model = own$model)), class), own$functions)
}
