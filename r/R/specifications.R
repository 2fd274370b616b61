# How to fit the user's own model again: by repeating its call, or from its tidymodels specification.
#
# A specification has
#   fit(data, origins, weights)  the model, on `data`, whose rows are those at `origins` in the user's table
#   response(fitted, data, origins)  what that model was trained to predict
#   predictors  the columns that it reads in the target; NULL for all features
#   others      further columns that it needs in training
#   unused      those of them that must be present in prediction, but have no effect
#   own         the data that it was fitted on, where they can still be found
#   fitted, description

refuse_model <- function(...) {
  stop_with(paste0(...), "spatialrisk_input_error")
}

attempt <- function(value) {
  tryCatch(value, error = function(error) NULL)
}

one_line <- function(value) {
  gsub("\\s+", " ", deparse1(value))
}

# The package of each class whose call can be repeated. Subclasses come first.
packages <- c(train = "caret", ranger = "ranger", randomForest = "randomForest", gam = "mgcv", rlm = "MASS", lm = "stats")

# The arguments that have a value for each sample.
by_row <- c("weights", "case.weights", "subset", "strata", "etastart", "mustart", "offset")

fitting_function <- function(call, package, place) {
  namespace <- loadNamespace(package)
  own <- if (is.name(call[[1]])) get0(as.character(call[[1]]), namespace, inherits = FALSE)
  if (package == "ranger") ranger::ranger else if (is.null(own)) eval(call[[1]], place) else own
}

# Where the call's variables are. Not every model keeps its formula's environment, so those that are lacking
# are sought in the functions that led here. If one is a namesake, the check of the refit finds that out.
place_of <- function(call, formula, caller) {
  kept <- !is.null(formula) && !identical(environment(formula), globalenv())
  place <- new.env(parent = if (kept) environment(formula) else caller)
  frames <- sys.frames()
  frames <- rev(frames[seq_len(Position(function(frame) identical(frame, caller), frames, nomatch = 0))])
  for (name in Filter(function(name) !exists(name, place), all.vars(call))) {
    for (frame in Filter(function(frame) exists(name, frame), frames)) {
      if (!exists(name, place)) place[[name]] <- attempt(get(name, frame))
    }
  }
  place
}

# The columns behind a formula's terms. Those that it only subtracts are not among them.
term_variables <- function(formula) {
  terms <- stats::terms(formula)
  variables <- as.list(attr(terms, "variables"))[-1]
  used <- c(if (length(attr(terms, "factors"))) which(rowSums(attr(terms, "factors")) > 0), attr(terms, "offset"))
  unique(unlist(lapply(variables[used], all.vars)))
}

# What a model remembers. Its call may name variables that have since changed, or gone.
remembered_settings <- function(model, call) {
  if (inherits(model, "train")) {
    control <- model$control
    control[c("index", "indexOut", "indexFinal")] <- list(NULL)
    control <- utils::modifyList(control, list(method = "none", seeds = NA, allowParallel = FALSE))
    method <- if (model$method == "custom") model$modelInfo else model$method
    settings <- list(method = method, tuneGrid = model$bestTune, trControl = control, metric = model$metric)
    return(c(settings, model$dots[setdiff(names(model$dots), by_row)]))
  }
  names <- c("num.trees", "mtry", "min.node.size", "splitrule", "replace", "max.depth", "ntree")
  if (inherits(model, c("ranger", "randomForest"))) unclass(model)[intersect(intersect(names, names(model)), names(call))]
}

# The model's formula, with any dot written out; or NULL if it took a table of predictors.
written_formula <- function(model) {
  if (inherits(model, "lm")) {
    return(stats::formula(model))
  }
  if (!is.null(model[["terms"]])) stats::formula(model$terms)
}

table_predictors <- function(model) {
  if (inherits(model, "ranger")) {
    return(model$forest$independent.variable.names)
  }
  if (inherits(model, "train")) setdiff(names(model$trainingData), c(".outcome", ".weights")) else rownames(model$importance)
}

check_reachable <- function(expression, what) {
  if (any(c("$", "[", "[[") %in% all.names(expression))) {
    refuse_model(
      "The model's ", what, " takes values from a table (", one_line(expression), "), so they cannot be found in the ",
      "target. Write plain column names, and fit it with data=."
    )
  }
}

recipe_columns <- function(recipe, role) {
  recipe$var_info$variable[recipe$var_info$role %in% role]
}

call_specification <- function(model, samples, label, caller) {
  package <- packages[inherits(model, names(packages), which = TRUE) > 0][[1]]
  formula <- written_formula(model)
  place <- place_of(model$call, formula, caller)
  if (!is.null(formula)) environment(formula) <- place
  fitter <- fitting_function(model$call, package, place)
  call <- if (package == "ranger") match.call(fitter, model$call) else model$call
  own <- attempt(as.data.frame(eval(call[["data"]], place)))
  known <- c(as.list(samples), as.list(own)[setdiff(names(own), names(samples))])
  if (!is.null(formula)) check_reachable(formula, "formula")
  if (!is.null(model[["recipe"]])) refuse_model("caret's train with a recipe cannot be repeated; put the recipe in a workflow.")

  # predict.lm evaluates an offset on the new data. gam's predict ignores it, and caret's recycles it.
  offset <- if (package == "stats") call[["offset"]]
  check_reachable(offset, "offset")
  if (package == "caret" && !is.null(call[["offset"]])) {
    refuse_model("caret does not carry offset= to new data, so its map would be wrong. Fit a glm with offset() in its formula.")
  }
  row_values <- lapply(stats::setNames(nm = setdiff(intersect(by_row, names(call)), if (!is.null(offset)) "offset")), function(name) {
    value <- tryCatch(eval(call[[name]], known, place), error = function(error) {
      refuse_model("The model's ", name, " = ", one_line(call[[name]]), " cannot be found; make that a column of the samples.")
    })
    if (name == "subset" && is.numeric(value)) seq_along(known[[1]]) %in% seq_along(known[[1]])[value] else value
  })

  predictors <- if (is.null(formula)) table_predictors(model) else union(term_variables(formula), all.vars(offset))
  unused <- if (!is.null(formula)) setdiff(all.vars(formula[[3]]), predictors)
  outcome <- if (is.null(formula)) attempt(stats::as.formula(eval(call[["formula"]], place))[[2]]) else formula[[2]]
  if (is.null(outcome) && !is.null(call[["dependent.variable.name"]])) outcome <- as.name(model$dependent.variable.name)
  given_y <- if (is.null(outcome)) attempt(eval(call[["y"]], place))
  response <- function(fitted, data, origins) {
    if (!is.null(outcome)) {
      return(eval(outcome, data, place))
    }
    # Where the rows of y are not the samples', the label stands for it, and the check of the refit decides.
    if (is.null(attempt(way_back(given_y[origins], data[[label]])))) data[[label]] else given_y[origins]
  }

  remembered <- remembered_settings(model, call)
  arguments <- as.list(call)[-1]
  arguments <- arguments[setdiff(names(arguments), c("formula", "form", "data", "dependent.variable.name", "tuneLength", names(remembered)))]
  fit <- function(data, origins, weights) {
    inputs <- list(formula, data = quote(.data))
    if (is.null(formula)) inputs <- list(x = quote(.x), y = quote(.y))
    values <- lapply(row_values, function(value) value[origins])
    if (!is.null(weights)) values[[if (package == "ranger") "case.weights" else "weights"]] <- weights
    rest <- arguments[setdiff(names(arguments), c(names(inputs), names(values)))]
    scope <- list2env(list(.data = data), parent = place)
    if (is.null(formula)) list2env(list(.x = data[predictors], .y = response(NULL, data, origins)), scope)
    eval(as.call(c(list(fitter), inputs, values, rest, remembered)), scope)
  }
  shown <- call
  shown[[1]] <- if (package == "caret") quote(caret::train) else if (is.function(call[[1]])) as.name(class(model)[1]) else call[[1]]
  if (package == "caret") shown$tuneGrid <- as.list(model$bestTune) else shown[names(remembered)] <- remembered
  shown$data <- NULL
  list(
    fit = fit, response = response, predictors = predictors, others = c(all.vars(outcome), unused), unused = unused, own = own,
    fitted = TRUE, description = substr(one_line(shown), 1, 1000)
  )
}

describe_parsnip <- function(spec) {
  settings <- vapply(c(spec$args, spec$eng_args), function(value) one_line(rlang::eval_tidy(value)), "")
  settings <- settings[settings != "NULL"]
  sprintf("%s(%s) with the engine %s", class(spec)[1], paste(names(settings), settings, sep = " = ", collapse = ", "), spec$engine)
}

formula_predictors <- function(formula) {
  if (!"." %in% all.vars(formula[[3]])) all.vars(formula[[3]])
}

parsnip_specification <- function(model, label) {
  fitted <- inherits(model, "model_fit")
  spec <- if (fitted) model$spec else model
  formula <- stats::as.formula(call("~", as.name(label), quote(.)))
  if (fitted) {
    # parsnip keeps the terms where it made the design matrix, and else leaves them to the engine.
    written <- attempt(stats::formula(if (is.null(model$preproc$terms)) model$fit else model$preproc$terms))
    used <- attempt(table_predictors(model$fit))
    if (length(written) == 3) {
      formula <- written
      if (identical(formula[[2]], quote(..y))) formula[[2]] <- as.name(label)
    } else if (length(used)) {
      formula <- stats::reformulate(sprintf("`%s`", used), as.name(label))
    }
  }
  list(
    fit = function(data, origins, weights) {
      parsnip::fit(spec, formula, data, case_weights = if (!is.null(weights)) hardhat::importance_weights(weights))
    },
    response = function(fitted, data, origins) eval(formula[[2]], data, environment(formula)),
    predictors = formula_predictors(formula), others = all.vars(formula[[2]]), fitted = fitted,
    description = paste0(describe_parsnip(spec), ", for ", one_line(formula))
  )
}

workflow_specification <- function(model) {
  fitted <- workflows::is_trained_workflow(model)
  preprocessor <- workflows::extract_preprocessor(model)
  weights_column <- model$pre$actions$case_weights$col
  found <- list(others = all.vars(weights_column), description = describe_parsnip(workflows::extract_spec_parsnip(model)))
  if (inherits(preprocessor, "recipe")) {
    steps <- vapply(preprocessor$steps, function(step) class(step)[1], "")
    found$description <- paste(c(found$description, steps), collapse = ", after " )
    found$predictors <- recipe_columns(preprocessor, "predictor")
    found$others <- setdiff(preprocessor$var_info$variable, found$predictors)
    found$unused <- setdiff(found$others, recipe_columns(preprocessor, c("outcome", "case_weights")))
    found$own <- preprocessor$template
  } else if (inherits(preprocessor, "formula")) {
    found$description <- paste0(found$description, ", for ", one_line(preprocessor))
    found$predictors <- formula_predictors(preprocessor)
    found$others <- c(found$others, all.vars(preprocessor[[2]]))
  }
  if (fitted) {
    types <- workflows::extract_mold(model)$blueprint$ptypes
    found$predictors <- names(types$predictors)
    found$others <- union(found$others, names(types$outcomes))
    if (is.null(found$own)) found$own <- cbind(types$predictors, types$outcomes)
  }
  fit <- function(data, origins, weights) {
    if (!is.null(weights) && is.null(weights_column)) {
      if (inherits(preprocessor, "recipe")) stop("A recipe takes case weights only from a column of its own; see workflows::add_case_weights.")
      data$.case_weights <- hardhat::importance_weights(weights)
      model <- workflows::add_case_weights(model, ".case_weights")
    } else if (!is.null(weights) && !isTRUE(all.equal(as.double(data[[all.vars(weights_column)]]), weights))) {
      stop("The workflow has other case weights of its own; leave out case_weights=.")
    }
    parsnip::fit(model, data)
  }
  response <- function(fitted, data, origins) {
    outcomes <- workflows::extract_mold(fitted)$outcomes
    # The steps may drop or repeat rows, but not rename classes; postprocessing has its own way back.
    if (is.factor(outcomes[[1]]) || has_postprocessing(fitted)) {
      return(data[[names(workflows::extract_mold(fitted)$blueprint$ptypes$outcomes)[1]]])
    }
    outcomes[[1]]
  }
  c(found, list(fit = fit, response = response, fitted = fitted))
}

specification_of <- function(model, samples, label, caller) {
  if (inherits(model, "workflow")) {
    return(workflow_specification(model))
  }
  if (inherits(model, c("model_spec", "model_fit"))) {
    return(parsnip_specification(model, label))
  }
  if (!inherits(model, names(packages))) {
    refuse_model(
      "A model of class ", class(model)[1], " cannot be refitted. Give one from lm, glm, MASS, mgcv, ranger, randomForest, ",
      "caret or tidymodels, or list(fit = function(x, y), predict = function(model, x))."
    )
  }
  call_specification(model, samples, label, caller)
}
