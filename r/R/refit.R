# The user's own model between the engine's tables and its specification: columns get back the types that
# the user gave them, and predictions get back the label's scale.

transformations <- list(
  none = c(identity, identity),
  log = c(log, exp),
  log1p = c(log1p, expm1),
  log10 = c(log10, function(value) 10^value),
  log2 = c(log2, function(value) 2^value),
  sqrt = c(sqrt, function(value) pmax(value, 0)^2)
)

way_back_to_amounts <- function(response, y) {
  if (NCOL(response) == 2) response <- response[, 1] / rowSums(response) # successes and failures
  response <- as.vector(response)
  for (name in names(transformations)) {
    expected <- suppressWarnings(transformations[[name]][[1]](y))
    agrees <- if (length(response) == length(y)) {
      isTRUE(all.equal(response, expected, tolerance = 1e-6))
    } else { # a recipe dropped or repeated rows
      length(response) > 0 && all(signif(response, 8) %in% signif(expected, 8))
    }
    if (agrees) {
      note <- if (name != "none") sprintf(", with predictions turned back from the %s scale and no correction for bias", name)
      return(list(convert = transformations[[name]][[2]], note = note))
    }
  }
  stop(
    "The model's response is neither the label nor its log, log1p, log10, log2 or sqrt. Make the response a column ",
    "and name that as the label, or turn the predictions back in list(fit = , predict = ).",
    call. = FALSE
  )
}

way_back_to_classes <- function(response, y) {
  pairs <- unique(data.frame(response = as.character(response), class = as.character(y)))
  if (anyDuplicated(pairs$response) || anyDuplicated(pairs$class)) {
    stop("The model's response has other classes than the label; make it a column, and name that as the label.", call. = FALSE)
  }
  class_of <- function(values) pairs$class[match(as.character(values), pairs$response)]
  is_binary <- nrow(pairs) == 2 && (!is.numeric(response) || all(response %in% 0:1))
  convert <- function(predicted) {
    if (NCOL(predicted) > 1) {
      chances <- `colnames<-`(as.matrix(predicted), class_of(colnames(predicted)))
      own <- attr(predicted, "own_classes")
      return(if (is.null(own)) chances else with_own_classes(chances, class_of(own)))
    }
    if (is.numeric(predicted) && is_binary) { # the chance of the second, as from a binomial glm
      chance <- pmin(pmax(c(predicted), 0), 1)
      return(`colnames<-`(cbind(1 - chance, chance), class_of(levels(factor(response)))))
    }
    if (anyNA(class_of(predicted))) stop("The model predicts amounts, but the label was read as classes; set task=.", call. = FALSE)
    class_of(predicted)
  }
  list(convert = convert)
}

# From what a model was trained to predict, to the label.
way_back <- function(response, y) {
  if (is.numeric(y)) way_back_to_amounts(response, y) else way_back_to_classes(response, y)
}

# `values`, as the engine hands them over, in the type of the user's own column.
like <- function(values, template) {
  if (is.null(template) || (is.numeric(template) && is.numeric(values))) {
    is_whole <- is.integer(template) && all(values %% 1 == 0 & abs(values) <= .Machine$integer.max)
    return(if (is_whole) as.integer(values) else if (is.double(template)) as.double(values) else values)
  }
  text <- if (is.numeric(values)) format(values, scientific = FALSE, trim = TRUE, drop0trailing = TRUE) else as.character(values)
  if (is.numeric(template)) {
    return(like(as.numeric(text), template))
  }
  if (is.logical(template)) {
    return(toupper(text) %in% c("TRUE", "1"))
  }
  known <- if (is.factor(template)) levels(template) else sort(unique(as.character(template)))
  at <- match(trimws(text), trimws(known)) # the engine trims text
  text[!is.na(at)] <- known[at[!is.na(at)]]
  factor(text, union(known, text), ordered = is.ordered(template))
}

# The reverse of `with_codes`, for the columns that the model knows by their labels.
with_labels <- function(data, factors, templates) {
  for (name in intersect(names(factors), names(data))) {
    if (!is.numeric(templates[[name]])) {
      labels <- c(as.character(factors[[name]][[2]]), as.character(templates[[name]]))
      codes <- with_codes(stats::setNames(data.frame(labels), name), factors)[[name]]
      data[[name]] <- factor(labels[match(data[[name]], codes)], unique(labels))
    }
  }
  data
}

# What `model_callback` takes; `as_given` stands for the user's fit, and `features` are those that it reads.
# `target` has the `names` of the target's layers or columns, and its `factors`.
refit_functions <- function(model, samples, target, label, caller) {
  force(caller)
  force(label)
  if (inherits(samples, "SpatVector")) samples <- sf::st_as_sf(samples)
  samples <- if (is.data.frame(samples)) sf::st_drop_geometry(samples)
  spec <- specification_of(model, samples, label, caller)
  templates <- utils::modifyList(as.list(samples), as.list(spec$own))
  factors <- target$factors
  # A formula may also name constants, such as the degree of a polynomial.
  columns <- c(names(templates), target$names, "x", "y")
  features <- if (length(templates)) intersect(spec$predictors, columns) else spec$predictors

  typed <- function(x) {
    lacking <- setdiff(features, names(x))
    if (length(lacking)) stop("The model needs ", toString(lacking), ", which features= leaves out.", call. = FALSE)
    x <- with_labels(x, factors, templates)
    x[] <- Map(like, x, templates[names(x)])
    x
  }
  fit_with <- function(fit) {
    force(fit)
    function(x, y, origins, weights = NULL) {
      data <- typed(x)
      data[[label]] <- like(y, templates[[label]])
      if (is.factor(data[[label]])) data[[label]] <- droplevels(data[[label]])
      for (name in setdiff(spec$others, names(data))) {
        data[[name]] <- (if (name %in% names(samples)) samples else spec$own)[[name]][origins]
      }
      fitted <- fit(data, origins, weights)
      structure(list(model = fitted, back = way_back(spec$response(fitted, data, origins), y)), class = "sr_refit")
    }
  }
  predict <- function(fitted, x) {
    x <- typed(x)
    for (name in setdiff(spec$unused, names(x))) x[[name]] <- templates[[name]][NA_integer_]
    fitted$back$convert(predict_any(fitted$model, x))
  }
  describe <- function(fitted) paste0(spec$description, fitted$back$note)
  list(
    fit = fit_with(spec$fit), predict = predict, describe = describe, features = features,
    as_given = if (spec$fitted) list(fit = fit_with(function(...) model), predict = predict)
  )
}

# `model` as the engine takes it, and the features that it reads if it says. `caller` is where it was given.
as_model <- function(model, samples, target, label, caller) {
  if (is.null(model) || inherits(model, "python.builtin.object") || (is.character(model) && !model %in% c("ranger", "lm", "caret"))) {
    return(list(model = model))
  }
  functions <- if (is.character(model) || is.function(model)) {
    model_functions(model, label)
  } else if (is.list(model) && is.function(model[["fit"]])) {
    list(fit = model[["fit"]], predict = if (is.null(model[["predict"]])) predict_any else model[["predict"]])
  } else {
    refit_functions(model, samples, target, label, caller)
  }
  list(model = remote_model(functions), functions = functions, features = if (length(functions$features)) functions$features)
}

remote_model <- function(functions) {
  callback <- function(functions) if (!is.null(functions)) model_callback(functions, receive = reticulate::py_to_r)
  if (!is.null(functions)) bridge("rbridge.callback")$CallbackModel(callback(functions), given = callback(functions$as_given))
}

# Several, by name, with the features that they read between them.
as_models <- function(models, samples, target, label, caller) {
  if (is.object(models)) models <- list(models)
  titles <- if (is.null(names(models))) character(length(models)) else names(models)
  usual <- vapply(seq_along(models), function(place) if (is.character(models[[place]])) models[[place]] else as.character(place), "")
  names(models) <- ifelse(nzchar(titles), titles, usual)
  found <- lapply(models, as_model, samples, target, label, caller)
  features <- lapply(found, `[[`, "features")
  list(models = lapply(found, `[[`, "model"), features = if (all(lengths(features))) unique(unlist(features, use.names = FALSE)))
}

with_features <- function(arguments, features) {
  if (is.null(arguments[["features"]]) && !is.null(features)) arguments$features <- as.list(union(features, arguments[["categorical"]]))
  arguments
}
