# The way to Python: arguments out, results and errors back.

stop_with <- function(message, class) {
  stop(errorCondition(message, class = c(class, "spatialrisk_error")))
}

# Python starts on first use, so that library() is instant.
bridge <- function(module) {
  if (!reticulate::py_available()) start_python()
  # Without an engine, reticulate would download a Python only to find none in it.
  if (!with_defaults(c(RETICULATE_USE_MANAGED_VENV = "no"), reticulate::py_module_available("spatialrisk"))) {
    stop_with(paste(
      "The spatialrisk engine was not found. Run sr_install(). Then restart R, and",
      "use spatialrisk before any other package starts Python. Or set RETICULATE_PYTHON to a Python that has it."
    ), "spatialrisk_engine_error")
  }
  reticulate::import(paste0("spatialrisk.", module), convert = FALSE)
}

as_metric <- function(metric) {
  if (!is.function(metric) || inherits(metric, "python.builtin.object")) {
    return(metric)
  }
  bridge("rbridge.metric")$CallbackMetric(metric_callback(metric, receive = reticulate::py_to_r))
}

to_python <- function(value) {
  if (inherits(value, "sr_result")) {
    return(engine_object(value))
  }
  if (inherits(value, "python.builtin.object")) {
    return(check_alive(value))
  }
  if (inherits(value, "bbox")) value <- sf::st_as_sfc(value)
  if (inherits(value, "SpatRaster")) {
    return(raster_file(value))
  }
  if (inherits(value, c("data.frame", "sfc", "SpatVector"))) {
    return(bridge("rbridge.wire")$unpack(pack_table(value)))
  }
  if (inherits(value, "crs")) {
    return(value$wkt)
  }
  if (inherits(value, "POSIXt")) {
    return(format(value, "%Y-%m-%dT%H:%M:%S%z"))
  }
  if (inherits(value, c("Date", "factor"))) {
    return(as.character(value))
  }
  # Python would take a logical NA for TRUE.
  if (is.logical(value) && anyNA(value)) value[] <- as.numeric(value)
  if (is.list(value)) {
    return(lapply(value, to_python))
  }
  if (is.atomic(value) && !is.null(names(value)) && !anyDuplicated(names(value))) as.list(value) else value
}

is_table <- function(value) {
  inherits(value, c("pandas.core.frame.DataFrame", "pandas.DataFrame"))
}

from_python <- function(value) {
  if (is_table(value)) {
    return(unpack_table(reticulate::py_to_r(bridge("rbridge.wire")$pack(value))))
  }
  converted <- reticulate::py_to_r(value)
  if (is.array(converted)) as.vector(converted) else converted
}

run <- function(name, named, positional = list()) {
  engine <- bridge("rbridge.calls")
  named[["metric"]] <- as_metric(named[["metric"]])
  named <- lapply(Filter(Negate(is.null), named), to_python)
  answer <- tryCatch(
    engine$run(name, lapply(positional, to_python), named),
    python.builtin.Exception = function(error) {
      stop_with(sub("\n.*py_last_error.*", "", conditionMessage(error)), "spatialrisk_python_error")
    }
  )
  message <- reticulate::py_to_r(answer$get("error"))
  if (!is.null(message)) stop_with(in_r_terms(message), "spatialrisk_input_error")
  for (message in reticulate::py_to_r(answer$get("warnings"))) warning(message, call. = FALSE)
  answer$get("value")
}

# Messages name options as arguments, which are the same here but for Python's spelling of TRUE.
in_r_terms <- function(message) {
  gsub("=True", "=TRUE", message, fixed = TRUE)
}

as_result <- function(value, class) {
  found <- bridge("rbridge.calls")$fields(value)
  keys <- reticulate::py_to_r(reticulate::import_builtins(convert = FALSE)$list(found))
  fields <- lapply(stats::setNames(nm = keys), function(key) from_python(found$get(key)))
  structure(fields, class = c(class, "sr_result"), engine = list2env(list(object = value), parent = emptyenv()))
}

# The codes and labels of a raster's factor layers, by name.
factor_levels <- function(raster) {
  if (inherits(raster, "SpatRaster")) stats::setNames(terra::levels(raster), names(raster))[terra::is.factor(raster)]
}

# A table or a raster that holds those labels, with their codes instead. An unknown label gets a code of its own.
with_codes <- function(data, factors) {
  for (name in intersect(names(factors), names(data))) {
    known <- factors[[name]]
    code <- function(labels) {
      unknown <- setdiff(labels, c(known[[2]], NA))
      c(known[[1]], max(known[[1]]) + seq_along(unknown))[match(labels, c(as.character(known[[2]]), unknown))]
    }
    own <- factor_levels(data)[[name]]
    if (!is.null(own)) {
      data[[name]] <- stats::setNames(terra::classify(data[[name]], cbind(own[[1]], code(as.character(own[[2]])))), name)
    } else if (is.data.frame(data) && (is.factor(data[[name]]) || is.character(data[[name]]))) {
      data[[name]] <- code(as.character(data[[name]]))
    }
  }
  data
}

# New data for a result, in the codes that its model knows.
in_codes_of <- function(result, data) {
  factors <- attr(result, "factors")
  for (name in intersect(names(factors), names(data))) {
    known <- as.character(factors[[name]][[2]])
    own <- if (is.data.frame(data)) data[[name]] else if (!is.null(factor_levels(data)[[name]])) terra::unique(data[[name]])[[1]]
    unknown <- if (!is.numeric(own)) setdiff(as.character(own), c(known, NA))
    alike <- match(tolower(trimws(unknown)), tolower(trimws(known)))
    if (any(!is.na(alike))) {
      pair <- c(unknown[!is.na(alike)][1], known[stats::na.omit(alike)[1]])
      stop_with(sprintf("'%s' has the level '%s' here, and had '%s' before; spell them alike.", name, pair[1], pair[2]), "spatialrisk_input_error")
    }
    if (length(unknown)) warning(sprintf("The model has never seen the %s %s, so the map is a guess there.", name, toString(unknown)), call. = FALSE)
  }
  with_codes(data, factors)
}

# A raster's factor layers are categorical, and samples that hold their labels need their codes.
with_levels <- function(arguments) {
  samples <- if ("train" %in% names(arguments)) "train" else "samples"
  factors <- if ("categorical" %in% names(arguments)) factor_levels(arguments[["target"]])
  if (!is.null(arguments[["features"]])) factors <- factors[intersect(names(factors), unlist(arguments[["features"]]))]
  if (length(factors)) {
    arguments$categorical <- union(arguments$categorical, names(factors))
    if (is.data.frame(arguments[[samples]])) arguments[[samples]] <- with_codes(arguments[[samples]], factors)
    if (inherits(arguments$sample_predictors, "SpatRaster")) {
      arguments$sample_predictors <- with_codes(arguments$sample_predictors, factors)
    }
  }
  map <- arguments$map_raster
  if (inherits(map, "SpatRaster") && terra::is.factor(map)[1] && is.null(arguments$legend)) {
    numeric <- is.data.frame(arguments$samples) && is.numeric(arguments$samples[[arguments$label]])
    if (!numeric) arguments$legend <- terra::levels(map)[[1]]
  }
  maps <- if (is.list(arguments[["maps"]])) arguments$maps else arguments[intersect(c("source", "before", "after"), names(arguments))]
  legends <- lapply(Filter(Negate(is.null), maps), function(raster) if (length(factor_levels(raster))) factor_levels(raster)[[1]])
  if (is.null(arguments$legend) && !all(vapply(legends, is.null, NA))) {
    arguments$legend <- if (length(legends) == 1) legends[[1]] else unname(legends)
  }
  arguments
}
