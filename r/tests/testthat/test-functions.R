skip_without_engine()

test_that("an R model is assessed, saved, loaded and extended", {
  a <- quick("mass", model = lm(mass ~ rain + factor(soil), table))
  shows(a)
  expect_equal(a$estimate, 0.3, tolerance = 0.2)
  expect_equal(mean(a$weights), 1)
  expect_s3_class(a$samples, "sf")
  folder <- sr_save(a, tempfile())
  expect_equal(sr_load(folder)$interval, a$interval)
  mapped <- terra::values(terra::rast(file.path(folder, "prediction.tif")))[, 1]
  expect_equal(mapped, unname(predict(lm(mass ~ rain + soil, table), cells)), tolerance = 1e-5)
  expect_equal(nrow(sr_suggest_samples(a, n = 5)), 5)
})

test_that("ranger, caret and plain functions are ranked", {
  candidates <- list(
    ranger = ranger::ranger(mass ~ rain + soil, table, num.trees = 30),
    caret = caret::train(mass ~ rain + soil, table, method = "lm", trControl = caret::trainControl("none")),
    mean = list(fit = function(x, y) mean(y), predict = function(model, x) rep(model, nrow(x))),
    broken = list(fit = function(x, y) stop("no luck"))
  )
  ranking <- sr_select_models(candidates, plots, stack, "mass", max_refits = 4)
  shows(ranking)
  expect_equal(ranking$model, c("caret", "ranger", "mean", "broken"))
  expect_match(ranking$error[4], "no luck")
})

test_that("factors are classes, in labels and in maps", {
  a <- quick("cover", model = "ranger")
  expect_equal(a$classes$class, c("for\u00eat", "grass"))
  expect_lt(a$estimate, 0.2)
  expect_equal(sr_assess(plots, label = "soil", map_raster = stack[["soil"]], compare = FALSE)$estimate, 0)
})

test_that("predict gives a SpatRaster or an sf object, and plot draws its layers", {
  a <- quick("mass", model = "lm", limits = c(-2, NA))
  maps <- predict(a)
  expect_true(terra::compareGeom(maps, stack))
  values <- as.data.frame(maps)
  expect_equal(mean(values$low <= cells$mass & cells$mass <= values$high), 0.9, tolerance = 0.07)
  coded <- plots
  coded$soil <- as.integer(coded$soil)
  for (newdata in list(plots, coded)) {
    at_plots <- predict(a, newdata)
    expect_s3_class(at_plots, "sf")
    expect_equal(at_plots$high, terra::extract(maps, plots)$high, tolerance = 1e-5)
  }
  recoded <- terra::classify(stack$soil, cbind(1:2, c(7, 3)))
  levels(recoded) <- data.frame(id = c(7, 3), soil = c("clay", "sand"))
  expect_equal(terra::values(predict(a, c(stack$rain, recoded))), terra::values(maps))
  wetter <- c(stack$rain + 2, stack$soil)
  expect_warning(predict(a, wetter), "unlike the one that was assessed")
  expect_error(predict(a, stack$rain), "lacks 'soil'", class = "spatialrisk_input_error")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(plot(a, "low"), a)
  expect_error(plot(a, "lowest"), "no map 'lowest'", class = "spatialrisk_input_error")
})

test_that("classes keep their names and colours", {
  a <- quick("cover", model = "linear", colours = c(grass = "gold"))
  saved <- terra::rast(file.path(sr_save(a, tempfile(), maps = "prediction"), "prediction.tif"))
  for (map in list(predict(a)$prediction, saved)) {
    expect_gt(mean(as.character(as.data.frame(map)[[1]]) == cells$cover), 0.85)
    colours <- terra::coltab(map)[[1]]
    expect_equal(unname(unlist(colours[colours[[1]] == 2, 2:4])), c(255, 215, 0))
  }
  own <- stack$soil
  terra::coltab(own) <- data.frame(value = 1:2, colour = c("#aa0000", "#0000bb"))
  found <- sr_assess(plots, label = "soil", map_raster = own, compare = FALSE)
  expect_equal(found$diagnostics$class_colours, list(clay = "#aa0000", sand = "#0000bb"))
})

test_that("weights, risk, adaptation and applicability work on data frames and rasters", {
  wet <- cells[cells$rain > 0.5, c("rain", "soil")]
  weights <- sr_weights(table, wet)
  expect_equal(weighted.mean(table$rain, weights$weights), mean(wet$rain), tolerance = 0.02)
  risk <- sr_estimate_risk(table$rain, table["rain"], wet["rain"])
  expect_equal(risk$estimate, mean(wet$rain), tolerance = 0.02)
  adapted <- sr_adapt(plots, stack, "mass", model = "linear")
  expect_equal(mean(adapted$layer$prediction), mean(cells$mass), tolerance = 0.05)
  area <- sr_applicability(table, data.frame(rain = c(0.5, 9, NA), soil = "clay"), importance = c(rain = 2, soil = 1))
  expect_equal(area$inside[2:3], c(FALSE, FALSE))
  expect_true(is.na(area$di[3]))
  for (result in list(weights, risk, adapted, area)) shows(result)
})

test_that("a probability sample is drawn, assessed and joined", {
  truth <- terra::setValues(terra::rast(stack, nlyrs = 1), cells$mass)
  a <- quick("mass", unit = "t/ha")
  expect_equal(a$totals$total, a$totals$mean * 900, tolerance = 0.001)
  expect_message(points <- sr_design_sample(a, n = 120), "standard error")
  points$mass <- terra::extract(truth, points)[[2]]
  sheet <- tempfile(fileext = ".csv")
  utils::write.csv2(sf::st_drop_geometry(points), sheet)
  checked <- sr_verify(sr_save(a, tempfile(), maps = FALSE), sheet, "mass")
  expect_equal(checked$table$method, c("joined", "design", "first"))
  expect_equal(checked$estimate, sr_verify(a, points, "mass")$estimate)
  expect_equal(checked$totals$mean, mean(cells$mass), tolerance = 0.03)
  shows(checked)

  points <- suppressMessages(sr_design_sample(stack[["soil"]], precision = 0.05, accuracy = c(clay = 0.9, sand = 0.9), minimum = 5))
  expect_equal(nrow(points), 36)
  points$soil <- replace(points$mapped, 1:4, "clay")
  found <- sr_assess(points, label = "soil", map_raster = stack[["soil"]], compare = FALSE)
  expect_equal(found$method, "design")
  expect_equal(sum(found$totals$total), 900, tolerance = 0.001)
})

test_that("simulated maps have the totals' mean and standard error", {
  a <- quick("mass", model = "linear")
  draws <- simulate(a, nsim = 200, seed = 3)
  expect_true(terra::compareGeom(draws, stack))
  means <- terra::global(draws, "mean", na.rm = TRUE)$mean
  expect_equal(mean(means), a$totals$mean, tolerance = 0.01)
  expect_equal(stats::sd(means) / a$totals$se, 1, tolerance = 0.25)
  again <- simulate(sr_load(sr_save(a, tempfile())), nsim = 2, seed = 3)
  expect_equal(terra::values(again), terra::values(draws[[1:2]]))
  expect_equal(names(simulate(a, nsim = 2, newdata = plots[1:5, ]))[1:2], c("draw_1", "draw_2"))
  expect_error(simulate(a, nsim = 0), "whole number", class = "spatialrisk_input_error")
})

test_that("species are mapped from their records, by our model or by one of R's", {
  records <- plots[c("cover")]
  wet <- records[records$cover != "grass", ]
  found <- sr_map_species(wet, stack, target_group = records, species = "cover")
  shows(found)
  expect_equal(found$n_presences, nrow(wet))
  in_range <- terra::values(predict(found)[["in_range"]])
  expect_gt(mean(in_range == (cells$cover != "grass")), 0.85)
  drier <- c(stack[["rain"]] - 0.2, stack[["soil"]])
  change <- sr_range_change(found, drier)
  expect_equal(change$change, c("kept", "gained", "lost"))
  expect_equal(change$share[3], 0.2, tolerance = 0.3)

  by_ranger <- sr_map_species(wet, stack, target_group = records, model = "ranger")
  expect_gt(stats::cor(terra::values(predict(by_ranger)[["suitability"]]), cells$mass), 0.7)
  logistic <- sr_map_species(wet, stack, model = parsnip::logistic_reg())
  expect_gt(logistic$naive, 0.65)

  both <- sr_map_all_species(records, stack, species = "cover")
  shows(both)
  expect_equal(both$maps$grass$n_presences, 150 - nrow(wet))
  expect_true(file.exists(file.path(sr_save(both, tempfile()), "n_species.tif")))
  expect_error(sr_map_species(wet[1:3, ], stack), "Too few records", class = "spatialrisk_input_error")
})

test_that("names, NA and NULL in arguments mean what they do in R", {
  west <- sr_split_by_region(plots, c(5e5, 5e6, 501000, 5003000))$n_source
  expect_equal(sr_split_by_region(plots, as.vector(terra::ext(5e5, 501000, 5e6, 5003000)))$n_source, west)
  groups <- rep(1:30, 5)
  risk <- function(groups) sr_estimate_risk(table$rain, table["rain"], table["rain"], groups = groups)$interval
  expect_equal(risk(stats::setNames(groups, rownames(table))), risk(groups))
  expect_equal(unlist(quick("mass", model = "linear", limits = c(NA, NA))$diagnostics$limits), NULL)
  expect_error(quick(NULL), "label= is NULL", class = "spatialrisk_input_error")
})

test_that("folds suit caret and rsample", {
  folds <- sr_folds(plots, stack, n_splits = 5)
  shows(folds)
  expect_setequal(unlist(folds$indexOut), 1:150)
  control <- caret::trainControl("cv", index = folds$index, indexOut = folds$indexOut)
  expect_equal(nrow(caret::train(mass ~ rain, table, method = "lm", trControl = control)$resample), 5)
  expect_equal(rsample::assessment(sr_rsample(folds)$splits[[2]])$mass, table$mass[folds$labels == 2])
})

test_that("patterns are scored and split", {
  curve <- sr_lcf(matrix(runif(1000), ncol = 2), simulations = 3)
  expect_lt(abs(curve$auc), 0.05)
  by_time <- sr_split_by_time(plots, "day", as.Date("2021-01-01"))
  expect_equal(by_time$n_source, sum(plots$day < as.Date("2021-01-01")))
  west <- sf::st_as_sfc(sf::st_bbox(c(xmin = 5e5, ymin = 5e6, xmax = 501000, ymax = 5003000), crs = 32632))
  expect_equal(nrow(sr_split_by_region(plots, west)$source), sum(sf::st_coordinates(plots)[, 1] < 501000))
  expect_equal(sr_split_by_region(plots, sf::st_bbox(west))$n_source, sr_split_by_region(plots, west)$n_source)
  heaps <- data.frame(x = c(rep(runif(5), 20) + rnorm(100, sd = 0.002), runif(100)), y = c(rep(runif(5), 20), runif(100)), image = rep(c("a", "b"), each = 100))
  expect_equal(unique(sr_split_by_clustering(heaps, "image")$source$image), "a")
  for (result in list(curve, by_time, sr_lcf(heaps, by = "image"))) shows(result)
})

test_that("files are read, and errors are conditions in R's terms", {
  files <- tempfile(fileext = c(".gpkg", ".tif"))
  sf::write_sf(plots, files[1])
  terra::writeRaster(stack[["rain"]], files[2])
  expect_equal(sr_read_points(files[1])$mass, plots$mass)
  csv <- tempfile(fileext = ".csv")
  utils::write.csv(cells[1:3, c("x", "y")], csv)
  expect_equal(sf::st_crs(sr_read_points(csv, crs = 32632))$epsg, 32632)
  expect_equal(terra::values(sr_read_stack(files[2])), terra::values(terra::rast(files[2])))
  expect_equal(raster_file(terra::rast(files[2])), normalizePath(files[2]))
  expect_false(raster_file(terra::rast(files[2]) * 2) == normalizePath(files[2]))
  expect_error(quick("mas"), "No column 'mas' \\(label=\\)", class = "spatialrisk_input_error")
  expect_error(quick("mass", colors = 1), "unused argument")
  expect_error(sr_lcf(plots, r_max = function() 1), class = "spatialrisk_python_error")
  expect_error(sr_install(tempfile()), "source folder", class = "spatialrisk_input_error")
})
