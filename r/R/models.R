# R models and metrics as Python calls them. A model is a fit and a predict function.

# A data frame as a model should get it: text as factors that keep the levels seen in training.
model_frame <- function(table, known = list()) {
  for (name in names(table)[!vapply(table, is.numeric, TRUE)]) {
    values <- as.character(table[[name]])
    table[[name]] <- factor(values, union(known[[name]], sort(unique(values))))
  }
  table
}

# Probabilities, with the classes that the model itself chose. Those need not be the likeliest.
with_own_classes <- function(chances, classes) {
  structure(as.matrix(chances), own_classes = as.character(classes))
}

# Predictions as a table: one column of values or classes, or a column of probabilities per class and one of
# the model's own classes, if it has any.
prediction_table <- function(predicted) {
  if (NCOL(predicted) > 1) {
    table <- as.data.frame(predicted, check.names = FALSE)
    table[["(class)"]] <- attr(predicted, "own_classes")
    return(table)
  }
  if (length(dim(predicted)) == 2) predicted <- predicted[, 1, drop = TRUE]
  data.frame(prediction = unname(if (is.array(predicted)) c(predicted) else predicted))
}

# For a model's name or a fitting function. `...` are more arguments for that function.
model_functions <- function(model, label = ".label", ...) {
  force(label)
  description <- if (is.character(model)) paste("R's", model) else "an R function"
  if (is.character(model)) {
    model <- switch(model, ranger = ranger::ranger, lm = stats::lm, caret = caret::train)
  }
  if (!is.function(model)) stop("Name ranger, lm or caret, or give a fit and a predict function.", call. = FALSE)
  more <- list(...)
  if (length(more)) description <- paste(description, "with", sub("^list\\((.*)\\)$", "\\1", deparse1(more)))
  fit <- function(x, y, weights = NULL) {
    if (identical(environmentName(environment(model)), "ranger")) {
      usual <- list(x = x, y = y, probability = is.factor(y), seed = 1, case.weights = weights)
      return(do.call(model, utils::modifyList(usual, more)))
    }
    if (!is.null(weights)) more$weights <- weights
    if (identical(names(formals(model))[1:2], c("x", "y"))) {
      return(do.call(model, c(list(x, y), more)))
    }
    x[[label]] <- y
    do.call(model, c(list(stats::as.formula(call("~", as.name(label), quote(.))), data = x), more))
  }
  list(fit = fit, predict = predict_any, describe = function(fitted) description)
}

has_postprocessing <- function(model) {
  inherits(model, "workflow") && length(model$post$actions) > 0
}

predict_tidy <- function(model, x) {
  spec <- if (inherits(model, "workflow")) workflows::extract_spec_parsnip(model) else model$spec
  found <- stats::predict(model, x)
  own <- found[[intersect(c(".pred", ".pred_class"), names(found))]]
  if (spec$mode != "classification" || is.null(spec$method$pred$prob)) {
    return(own)
  }
  chances <- as.matrix(stats::predict(model, x, type = "prob"))
  colnames(chances) <- sub("^\\.pred_", "", colnames(chances))
  with_own_classes(chances, own)
}

# Values, classes, or a column of probabilities per class.
predict_any <- function(model, x) {
  if (inherits(model, "ranger")) {
    return(stats::predict(model, x, seed = 1)$predictions)
  }
  if (inherits(model, "train")) {
    own <- stats::predict(model, x, type = "raw")
    if (!isTRUE(model$control$classProbs)) {
      return(own)
    }
    return(with_own_classes(stats::predict(model, x, type = "prob"), own))
  }
  if (inherits(model, c("workflow", "model_fit"))) {
    return(predict_tidy(model, x))
  }
  if (inherits(model, "randomForest") && model$type == "classification") {
    votes <- unclass(stats::predict(model, x, type = "prob"))
    return(with_own_classes(votes, stats::predict(model, x, type = "response")))
  }
  if (inherits(model, "glm")) {
    chance <- c(stats::predict(model, x, type = "response"))
    classes <- levels(model$model[[1]])
    return(if (is.null(classes)) chance else `colnames<-`(cbind(1 - chance, chance), classes))
  }
  stats::predict(model, x)
}

# What Python calls to fit on packed tables. It returns a function that predicts a table. Without one it
# describes the model, and for NULL it hands the model over. Each call starts from the seed, and leaves the user's
# random stream as it was. An error comes back as its message.
model_callback <- function(functions, receive = identity) {
  guarded <- function(seed, work) {
    stream <- get0(".Random.seed", globalenv())
    on.exit(if (!is.null(stream)) assign(".Random.seed", stream, globalenv()))
    set.seed(seed)
    tryCatch(work, error = conditionMessage)
  }
  fit <- function(x, response) {
    more <- list()
    takes <- names(formals(functions$fit))
    if (!is.null(response$weight)) {
      if (!"weights" %in% takes) stop("The fit function has no argument `weights`, so it cannot take case_weights=.")
      more$weights <- response$weight
    }
    if ("origins" %in% takes) more$origins <- response$origin + 1
    do.call(functions$fit, c(list(x, response$y), more))
  }
  function(x, response, seed) {
    seed <- receive(seed)
    guarded(seed, {
      x <- model_frame(unpack_table(receive(x)))
      model <- fit(x, model_frame(unpack_table(receive(response))))
      known <- lapply(x, levels)
      function(new) {
        if (missing(new)) {
          description <- if (is.null(functions$describe)) paste("R's", class(model)[1]) else functions$describe(model)
          return(pack_table(data.frame(description)))
        }
        if (is.null(receive(new))) {
          return(list2env(list(model = model))) # which passes through Python unchanged
        }
        guarded(seed, {
          predicted <- functions$predict(model, model_frame(unpack_table(receive(new)), known))
          pack_table(prediction_table(predicted))
        })
      }
    })
  }
}

# What Python calls for the loss of each row of a packed table. An error comes back as its message.
metric_callback <- function(metric, receive = identity) {
  force(metric)
  losses <- function(rows) {
    loss <- metric(rows$y, rows$predicted)
    if (!is.numeric(loss) && !is.logical(loss)) stop("it returned no numbers")
    pack_table(data.frame(loss = as.double(loss)))
  }
  function(rows) tryCatch(losses(unpack_table(receive(rows))), error = conditionMessage)
}
