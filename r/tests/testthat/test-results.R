skip_without_engine()

west <- terra::vect(terra::ext(5e5, 501500, 5e6, 5003000), crs = "EPSG:32632")
west$name <- "west"
a <- quick("mass", model = "linear", zones = west, unit = "t/ha")
# The same ground, with other codes for its soils.
recoded <- stack
recoded$soil <- 3 - as.numeric(stack$soil)
recoded <- terra::categories(recoded, "soil", data.frame(id = 1:2, soil = c("sand", "clay")))
mapped <- function(...) terra::values(predict(...)[[c("prediction", "high")]])

restored <- function(value) {
  path <- tempfile(fileext = ".rds")
  saveRDS(value, path)
  readRDS(path)
}

test_that("results from readRDS() and sr_load() map a new area in another process", {
  own <- quick("mass", model = ranger::ranger(mass ~ rain + soil, table, num.trees = 30))
  files <- c(tempfile(fileext = ".rds"), sr_save(a, tempfile(), maps = FALSE), tempfile(fileext = ".rds"))
  saveRDS(list(named = a, own = own, area = terra::wrap(recoded)), files[1])
  code <- "library(spatialrisk); files <- commandArgs(TRUE); kept <- readRDS(files[1]); area <- terra::unwrap(kept$area)
    maps <- list(predict(kept$named), predict(kept$named, area), predict(sr_load(files[2]), area), predict(kept$own, area))
    saveRDS(lapply(maps, function(each) terra::values(each[[c('prediction', 'high')]])), files[3])"
  script <- tempfile(fileext = ".R")
  writeLines(code, script)
  expect_identical(system2(file.path(R.home("bin"), "Rscript"), shQuote(c(script, files))), 0L)
  expect_equal(readRDS(files[3]), c(rep(list(mapped(a)), 3), list(mapped(own))), tolerance = 1e-6)
})

test_that("a factor's levels count in files too", {
  expect_equal(as.character(a$samples$soil), as.character(plots$soil))
  expect_setequal(setdiff(sr_explain(a)$curves$level, c("", NA)), c("clay", "sand"))
  file <- tempfile(fileext = ".tif")
  terra::writeRaster(recoded$soil, file)
  rain <- terra::sources(terra::writeRaster(stack$rain, tempfile(fileext = ".tif")))
  expect_error(predict(a, c(rain, file)), "the value 1 is 'sand'")
  from_files <- sr_assess(plots["mass"], c(rain, file), "mass", model = "linear", compare = FALSE, max_refits = 4)
  expect_equal(mapped(from_files, stack), mapped(from_files), tolerance = 1e-6)
  expect_error(predict(a, transform(plots, soil = "Clay")), "spell them alike")
})

test_that("a restored result is saved and drawn, and other kinds say what to do", {
  again <- restored(a)
  shows(again)
  expect_equal(sr_suggest_samples(again, n = 3), sr_suggest_samples(a, n = 3))
  loaded <- sr_load(sr_save(again, tempfile()))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(plot(loaded, "expected_error"), loaded)
  expect_equal(predict(loaded$model, table), predict(a, plots)$prediction, tolerance = 1e-6)
  expect_error(sr_save(restored(sr_lcf(plots)), tempfile()), "Run it again", class = "spatialrisk_input_error")
})

test_that("the usual generics give the result's own figures", {
  expect_equal(confint(a), matrix(a$interval, 1, dimnames = list("rmse", c("5 %", "95 %"))))
  expect_equal(unname(confint(a, "total")["total: west", ]), c(a$totals$total_low[2], a$totals$total_high[2]))
  expect_error(confint(a, level = 0.95), "level = 0.95")
  figures <- generics::tidy(a)
  expect_equal(figures$estimate[figures$term == "mean"], a$totals$mean)
  expect_equal(generics::glance(a)[c("estimate", "verdict")], data.frame(estimate = a$estimate, verdict = a$verdict))
  expect_output(print(summary(a)), "Total mass")
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(a))$x, a$table$estimate)
  expect_equal(nrow(ggplot2::layer_data(ggplot2::autoplot(a, "low"))), 900)
  explained <- sr_explain(a)
  expect_equal(explained$importance$predictor[1:2], c("rain", "soil"))
  shows(explained)
})

test_that("a mistyped option is R's own error", {
  expect_error(predict(a, aera = west), "unused argument")
  expect_error(sr_save(a, tempfile(), titel = "Mass"), "unused argument")
  expect_error(sr_save(sr_lcf(plots), tempfile(), title = "Mass"), "title=", class = "spatialrisk_input_error")
})

test_that("change and the comparison of maps take factor rasters", {
  classes <- function(raster) terra::categories(raster, value = data.frame(id = 0:1, cover = c("other", "forest")))
  before <- classes(0 + (stack$rain > 0.3))
  after <- classes(0 + (stack$rain > 0.5))
  points <- suppressMessages(sr_design_sample(before, n = 150, after = after))
  points$then <- terra::extract(before, points)[[2]]
  points$now <- terra::extract(after, points)[[2]]
  change <- sr_assess_change(points, before, after, c("then", "now"), factors = list("forest -> other" = c(100, 10)))
  lost <- sum(cells$rain > 0.3 & cells$rain <= 0.5)
  figures <- generics::tidy(change)
  expect_equal(figures$estimate[figures$term == "loss_ha" & figures$class == "forest"], lost, tolerance = 0.01)
  expect_equal(change$emissions$total, 100 * lost, tolerance = 0.01)
  expect_equal(suppressMessages(sr_compare_maps(points, list(old = before, new = after), "now"))$map, c("new", "old"))
})
