skip_without_engine()

set.seed(2)
grid <- data.frame(x = runif(500, 0, 1000), y = runif(500, 0, 1000), a = runif(500), b = runif(500), effort = runif(500, 1, 9))
grid$soil <- factor(sample(c("sand", "clay", "peat"), 500, TRUE), c("sand", "peat", "clay"))
field <- grid[1:200, ]
grid <- grid[201:500, ]
field$w <- ifelse(field$b > 0.5, 20, 1)
field$mass <- exp(1 + field$a * ifelse(field$b > 0.5, 2, -1) + (field$soil == "peat") / 2 + rnorm(200, sd = 0.1))
field$count <- rpois(200, field$effort * exp(1 + field$a))
field$kind <- factor(ifelse(field$a + rnorm(200, sd = 0.2) > 0.75, "wet", "dry"), c("wet", "dry"))
field$seen <- as.integer(field$kind == "wet")

assessed <- function(model, label = "mass", ...) {
  sr_assess(field, grid, label, model = model, compare = FALSE, max_refits = 4, threshold_folds = "random", ...)
}
# The map of the refit is the one that the user's own model gives. A forest's is, to within its randomness.
expect_same_map <- function(model, own, label = "mass", column = "prediction", within = 1e-6, ...) {
  found <- assessed(model, label, ...)
  expect_lt(sqrt(mean((predict(found)[[column]] - as.vector(own))^2)) / sd(own), within)
  invisible(found)
}
refused <- function(value, pattern) expect_error(value, pattern, class = "spatialrisk_input_error")
none <- caret::trainControl("none")

test_that("weights, offsets and subsets of lm and glm are repeated", {
  outside <- field$w
  for (model in list(
    lm(mass ~ a + soil, field, weights = w),
    lm(mass ~ a, field, weights = outside, subset = soil != "clay"),
    lm(mass ~ . - x - y - w - count - kind - seen, field, weights = field$w)
  )) {
    expect_same_map(model, predict(model, cbind(grid, field[1, c("w", "count", "kind", "seen")], row.names = NULL)))
  }
  for (model in list(
    glm(count ~ a, poisson, field, offset = log(effort)),
    glm(count ~ a + offset(log(effort)), poisson, field, weights = w),
    suppressWarnings(MASS::glm.nb(count ~ a + offset(log(effort)), field))
  )) {
    suppressWarnings(expect_same_map(model, predict(model, grid, type = "response"), "count", within = 1e-3))
  }
  refused(assessed(glm(count ~ a, poisson, field, offset = log(field$effort)), "count"), "plain column names")
})

test_that("gam and rlm stay what they are, and the summary says so", {
  basis <- 6
  model <- mgcv::gam(mass ~ s(a, b, k = basis) + s(x, y, k = 5) + soil, data = field, weights = w, method = "REML")
  found <- expect_same_map(model, predict(model, grid), within = 1e-3)
  expect_match(found$summary, "gam(formula = mass ~ s(a, b", fixed = TRUE)
  expect_setequal(unlist(found$diagnostics$features), c("a", "b", "x", "y", "soil"))
  model <- MASS::rlm(mass ~ a + b, field, maxit = 100)
  expect_same_map(model, predict(model, grid))
})

test_that("two classes keep their order and their coding", {
  for (model in list(glm(kind ~ a, binomial, field), mgcv::gam(kind ~ s(a), binomial, field))) {
    expect_same_map(model, predict(model, grid, type = "response"), "kind", "probability_dry", within = 0.5)
  }
  for (model in list(glm(seen ~ a, binomial, field), glm(I(kind == "wet") ~ a, binomial, field))) {
    found <- predict(assessed(model, "kind"))
    expect_equal(found$prediction == "wet", unname(predict(model, grid) > 0))
  }
})

test_that("a transformed response is turned back, or refused", {
  model <- lm(log(mass) ~ a * b, field)
  found <- expect_same_map(model, exp(predict(model, grid)))
  expect_match(found$diagnostics$model, "turned back from the log scale")
  model <- ranger::ranger(sqrt(mass) ~ a + b, field, num.trees = 200)
  expect_same_map(model, predict(model, grid)$predictions^2, within = 0.1)
  model <- caret::train(log1p(mass) ~ a + b, field, method = "lm", trControl = none)
  expect_same_map(model, expm1(predict(model, grid)))
  refused(assessed(lm(I(mass^0.3) ~ a, field)), "neither the label nor its log")
})

test_that("ranger and randomForest keep every setting", {
  depth <- 3
  made_inside <- function(trees) ranger::ranger(mass ~ a + b, field, num.trees = trees, min.bucket = 30)
  for (model in list(
    ranger::ranger(mass ~ a + soil, field, case.weights = field$w, num.trees = 300, max.depth = depth),
    ranger::ranger(x = field[c("a", "b")], y = field$mass, num.trees = 300, sample.fraction = 0.1),
    made_inside(300)
  )) {
    expect_same_map(model, predict(model, grid)$predictions, within = 0.2)
  }
  for (model in list(
    randomForest::randomForest(mass ~ a + b + soil, field, maxnodes = depth, mtry = 3),
    randomForest::randomForest(field[c("a", "b")], field$mass, nodesize = 80)
  )) {
    expect_same_map(model, predict(model, grid), within = 0.2)
  }
  model <- randomForest::randomForest(kind ~ a + b, field, cutoff = c(0.1, 0.9))
  expect_gt(mean(predict(assessed(model, "kind"))$prediction == predict(model, grid)), 0.93)
})

test_that("caret keeps its weights, sampling and preprocessing", {
  model <- caret::train(mass ~ a + soil, field, weights = w, method = "lm", trControl = none)
  expect_same_map(model, predict(model, grid))
  control <- caret::trainControl("cv", 3, preProcOptions = list(pcaComp = 1))
  model <- caret::train(field[c("a", "b", "effort")], field$mass, method = "lm", preProcess = "pca", trControl = control)
  expect_same_map(model, predict(model, grid))
  control <- caret::trainControl("none", sampling = "up", classProbs = TRUE)
  model <- caret::train(kind ~ a, field, method = "glm", trControl = control)
  wet <- mean(predict(assessed(model, "kind"))$prediction == "wet")
  expect_equal(wet, mean(predict(model, grid) == "wet"), tolerance = 0.1)
  expect_gt(wet, mean(predict(glm(seen ~ a, binomial, field), grid) > 0) + 0.05)
})

test_that("parsnip models and workflows are refitted, fitted or not", {
  linear <- parsnip::linear_reg()
  model <- parsnip::fit(linear, mass ~ poly(a, 2) + soil, field)
  expect_same_map(model, predict(model, grid)$.pred)
  expect_same_map(linear, predict(lm(mass ~ a + b, field, weights = w), grid), features = c("a", "b"), case_weights = "w")
  model <- parsnip::fit(parsnip::rand_forest("regression", trees = 300, min_n = 40), mass ~ a + b, field)
  found <- expect_same_map(model, predict(model, grid)$.pred, within = 0.2)
  expect_match(found$diagnostics$model, "rand_forest(trees = 300, min_n = 40) with the engine ranger", fixed = TRUE)

  field$id <- seq_len(200)
  field$w <- hardhat::importance_weights(field$w)
  steps <- recipes::recipe(mass ~ a + soil + w + id, field) |>
    recipes::update_role("id", new_role = "id") |>
    recipes::step_log("mass", skip = TRUE) |>
    recipes::step_dummy("soil")
  flow <- workflows::add_case_weights(workflows::workflow(steps, linear), "w")
  own <- exp(predict(parsnip::fit(flow, field), cbind(grid, id = 0L))$.pred)
  for (model in list(flow, parsnip::fit(flow, field))) {
    found <- sr_assess(field, grid, "mass", model = model, compare = FALSE, max_refits = 4)
    expect_equal(predict(found)$prediction, own, tolerance = 1e-6)
  }
  flow <- workflows::workflow(recipes::recipe(count ~ a, field), linear) # it insists on its integers
  expect_same_map(flow, predict(lm(count ~ a, field), grid), "count")
  flow <- workflows::workflow(kind ~ a, parsnip::logistic_reg())
  expect_equal(predict(assessed(flow, "kind"))$prediction, as.character(predict(parsnip::fit(flow, field), grid)$.pred_class))
})

test_that("a refit that is another model is refused", {
  weights <- field$w
  model <- lm(mass ~ a, field, weights = weights)
  weights <- rep(1, 200)
  refused(assessed(model), "not the one that you fitted")
  bucket <- 40
  model <- ranger::ranger(mass ~ a + b, field, min.bucket = bucket, num.trees = 100)
  bucket <- 1
  refused(assessed(model), "not the one that you fitted")
  refused(assessed(lm(mass ~ a, field[1:100, ])), "not the one that you fitted")
  model <- parsnip::fit(parsnip::linear_reg(), mass ~ a, field, case_weights = hardhat::importance_weights(field$w))
  refused(assessed(model), "case_weights=")
  expect_same_map(model, predict(model, grid)$.pred, case_weights = "w")
  refused(assessed(loess(mass ~ a, field)), "cannot be refitted")
  refused(assessed(list(fit = function(x, y) mean(y)), case_weights = "w"), "no argument `weights`")
})

test_that("a raster's factor reaches the model as the labels that it knows", {
  model <- lm(mass ~ rain + relevel(soil, "sand"), table)
  found <- sr_assess(plots["mass"], stack, "mass", model = model, compare = FALSE, max_refits = 4)
  expect_equal(terra::values(predict(found)$prediction)[, 1], unname(predict(model, cells)), tolerance = 1e-5)
})

test_that("dates and times come back as they went", {
  field$day <- as.Date("2020-01-01") + 1:200
  field$moment <- as.POSIXct("2021-01-01 00:30", tz = "Pacific/Auckland") + 86400 * (0:199)
  found <- sr_assess(field, grid, "mass", model = "linear", time = "day", compare = FALSE, max_refits = 4)
  expect_identical(found$samples$day, field$day)
  expect_identical(found$samples$moment, field$moment)
  split <- sr_split_by_time(field, "moment", at = as.POSIXct("2021-01-03 00:00", tz = "Pacific/Auckland"))
  expect_equal(split$n_source, 2)
  expect_equal(sr_split_by_time(field, "moment", at = "2021-01-03")$n_source, 2)
})

test_that("sr_tune blends R's models with the built-in ones, and hands the winner back", {
  own <- lm(log(mass) ~ a * I(b > 0.5) + soil, field)
  broken <- list(fit = function(x, y) stop("no luck"))
  best <- sr_tune(field, grid, "mass", models = list("forest", own = own, broken = broken), max_fits = 60)
  shows(best)
  expect_gt(best$shares$own, 0.8)
  expect_gt(best$gain_interval[1], 0)
  expect_match(best$table$error[best$table$model == "broken"], "no luck")
  expect_setequal(names(best$importance)[1:2], c("a", "b"))
  again <- assessed(best$model, features = best$features)
  expect_equal(predict(again)$prediction, predict(best$assessment)$prediction)
  expect_true(file.exists(file.path(sr_save(best, tempfile()), "report.html")))

  best <- sr_tune(plots, stack, "cover", select_features = TRUE, max_fits = 60)
  expect_true(terra::compareGeom(predict(best$assessment), stack))
})

test_that("a classifier's own class is mapped, though it is not the likeliest", {
  cautious <- caret::getModelInfo("glm", regex = FALSE)[[1]]
  cautious$predict <- function(modelFit, newdata, submodels = NULL) {
    ifelse(predict(modelFit, as.data.frame(newdata), type = "response") > 0.9, "dry", "wet")
  }
  model <- caret::train(kind ~ a, field, method = cautious, trControl = caret::trainControl("none", classProbs = TRUE))
  found <- predict(assessed(model, "kind"))
  expect_equal(found$prediction, as.character(predict(model, grid)))
  expect_true(any(found$prediction == "wet" & predict(model, grid, type = "prob")$dry > 0.5))
})

test_that("a metric may be an R function", {
  own <- assessed("linear", metric = function(y, predicted) abs(y - predicted))
  named <- assessed("linear", metric = "mae")
  expect_equal(own$naive, named$naive)
  expect_equal(own$estimate, named$estimate, tolerance = 0.05)
  wrong <- function(y, predicted) y != predicted
  expect_equal(assessed("linear", "kind", metric = wrong)$naive, assessed("linear", "kind")$naive)

  squares <- function(y, predicted) (y - predicted)^2
  on_rasters <- quick("mass", metric = squares) # its folds and its maps are made on several threads
  expect_gt(min(terra::values(predict(on_rasters)$expected_error)), 0)
  expect_true(file.exists(file.path(sr_save(on_rasters, tempfile()), "report.html")))
  ranked <- sr_select_models(list("linear", "knn"), field, grid, "mass", metric = squares, max_refits = 4)
  expect_equal(ranked$error, c("", ""))
  expect_s3_class(sr_tune(field, grid, "mass", models = "linear", metric = squares, max_fits = 20), "sr_tuning")

  refused(assessed("linear", metric = function(y, predicted) stop("no luck")), "no luck")
  refused(assessed("linear", metric = function(y, predicted) mean(y - predicted)), "for each row")
  refused(assessed("linear", metric = function(y, predicted) "far"), "no numbers")
})

test_that("the model is R's own, and an R model can be given to sr_load", {
  model <- glm(kind ~ a + soil, binomial, field)
  found <- assessed(model, "kind")
  expect_equal(coef(found$model), coef(model))
  expect_equal(found$samples$probability_wet + found$samples$probability_dry, rep(1, 200), tolerance = 1e-6)
  expect_equal(coef(assessed("lm", features = "a")$model), coef(lm(mass ~ a, field)), tolerance = 1e-6)
  folder <- sr_save(found, tempfile())
  refused(predict(sr_load(folder), grid[1:50, ]), "your own model")
  expect_equal(predict(sr_load(folder, model), grid), predict(found, grid))
  refused(sr_load(folder, glm(kind ~ soil, binomial, field)), "not the model")
})
