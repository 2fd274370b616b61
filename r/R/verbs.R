# Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.

sr_assess <- function(samples, target = NULL, label, model = NULL, ..., area = NULL,
  predicted = NULL, map_raster = NULL, legend = NULL, strata = NULL, zones = NULL,
  zone_name = NULL, unit = NULL, task = NULL, threshold = NULL, method = "auto",
  training = NULL, case_weights = NULL, group = NULL, time = NULL, target_time = NULL,
  stratum_areas = NULL, design_weights = NULL, simple_random = FALSE,
  threshold_folds = "knndm", compare = TRUE, limits = NULL, colours = NULL, pca = NULL,
  metric = NULL, level = 0.9, max_refits = 40, sample_predictors = NULL,
  sample_values = NULL, features = NULL, categorical = NULL, nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL, parallel = TRUE, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_assess", environment(), parent.frame(), "sr_assessment")
}

sr_load <- function(path, model = NULL) {
  call_verb("sr_load", environment(), parent.frame(), "sr_assessment")
}

sr_select_models <- function(candidates, samples, target = NULL, label, ...,
  area = NULL, method = "auto", task = NULL, threshold = NULL, case_weights = NULL,
  group = NULL, time = NULL, metric = NULL, level = 0.9, max_refits = 40,
  sample_predictors = NULL, sample_values = NULL, features = NULL, categorical = NULL,
  nodata = NULL, coords = NULL, crs = NULL, encoding = NULL, parallel = TRUE,
  random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_select_models", environment(), parent.frame(), "sr_ranking")
}

sr_tune <- function(samples, target = NULL, label, models = NULL,
  select_features = FALSE, ..., area = NULL, max_fits = NULL, task = NULL,
  threshold = NULL, zones = NULL, zone_name = NULL, unit = NULL, case_weights = NULL,
  group = NULL, time = NULL, target_time = NULL, limits = NULL, colours = NULL,
  metric = NULL, level = 0.9, sample_predictors = NULL, sample_values = NULL,
  features = NULL, categorical = NULL, nodata = NULL, coords = NULL, crs = NULL,
  encoding = NULL, parallel = TRUE, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_tune", environment(), parent.frame(), "sr_tuning")
}

sr_suggest_samples <- function(assessment, n = 30, area = NULL, ..., crs = NULL,
  encoding = NULL) {
  no_other_arguments(...)
  call_verb("sr_suggest_samples", environment(), parent.frame(), NULL)
}

sr_design_sample <- function(source, n = NULL, precision = NULL, area = NULL, ...,
  after = NULL, focus = NULL, buffer = NULL, counts = NULL, strata = NULL,
  allocation = "neyman", minimum = NULL, legend = NULL, blind = FALSE, accuracy = NULL,
  nodata = NULL, crs = NULL, encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_design_sample", environment(), parent.frame(), NULL)
}

sr_verify <- function(assessment, checked, label, ..., nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL) {
  no_other_arguments(...)
  call_verb("sr_verify", environment(), parent.frame(), "sr_assessment")
}

sr_assess_change <- function(samples, before, after, labels, ..., legend = NULL,
  factors = NULL, zones = NULL, zone_name = NULL, unit = NULL, area = NULL, strata = NULL,
  task = NULL, stratum_areas = NULL, design_weights = NULL, simple_random = FALSE,
  colours = NULL, training = NULL, group = NULL, level = 0.9, nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_assess_change", environment(), parent.frame(), "sr_assessment")
}

sr_compare_maps <- function(samples, maps, label, ..., legend = NULL, area = NULL,
  strata = NULL, stratum_areas = NULL, design_weights = NULL, simple_random = FALSE,
  task = NULL, metric = NULL, training = NULL, group = NULL, level = 0.9, nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_compare_maps", environment(), parent.frame(), "sr_ranking")
}

sr_map_species <- function(presences, target, ..., target_group = NULL,
  species = NULL, effort = NULL, model = NULL, threshold = "max_sss", area = NULL,
  features = NULL, categorical = NULL, nodata = NULL, level = 0.9, coords = NULL,
  crs = NULL, encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_map_species", environment(), parent.frame(), "sr_species")
}

sr_map_all_species <- function(records, target, ..., species, model = NULL,
  threshold = "max_sss", area = NULL, features = NULL, categorical = NULL,
  nodata = NULL, level = 0.9, coords = NULL, crs = NULL, encoding = NULL,
  random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_map_all_species", environment(), parent.frame(), "sr_species_set")
}

sr_weights <- function(samples, target = NULL, method = "kmm", ..., area = NULL,
  label = NULL, task = NULL, pca = NULL, sample_predictors = NULL, sample_values = NULL,
  features = NULL, categorical = NULL, nodata = NULL, coords = NULL, crs = NULL,
  encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_weights", environment(), parent.frame(), "sr_weights")
}

sr_adapt <- function(samples, target = NULL, label, model = "forest", ...,
  area = NULL, method = "kmm", task = NULL, pca = NULL, colours = NULL, threshold = NULL,
  sample_predictors = NULL, sample_values = NULL, features = NULL, categorical = NULL,
  nodata = NULL, coords = NULL, crs = NULL, encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_adapt", environment(), parent.frame(), "sr_adaptation")
}

sr_estimate_risk <- function(losses, X, X_target, method = "kmm", ...,
  metric = NULL, groups = NULL, pca = NULL, level = 0.9, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_estimate_risk", environment(), parent.frame(), "sr_risk")
}

sr_applicability <- function(train, target, importance = NULL, folds = NULL, ...,
  area = NULL, label = NULL, sample_predictors = NULL, sample_values = NULL,
  features = NULL, categorical = NULL, nodata = NULL, coords = NULL, crs = NULL,
  encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_applicability", environment(), parent.frame(), "sr_applicability")
}

sr_folds <- function(samples, target = NULL, method = "knndm", n_splits = 10, ...,
  area = NULL, block_size = NULL, group = NULL, coords = NULL, crs = NULL,
  encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_folds", environment(), parent.frame(), "sr_folds")
}

sr_lcf <- function(points, window = NULL, other = NULL, ..., by = NULL,
  simulations = 0, features = NULL, correction = NULL, r_max = NULL, coords = NULL,
  crs = NULL, encoding = NULL, random_state = 0) {
  no_other_arguments(...)
  call_verb("sr_lcf", environment(), parent.frame(), "sr_lcf")
}

sr_split_by_clustering <- function(points, by, ..., threshold = 0.15,
  rule = "above", window = NULL, features = NULL, pca = NULL, coords = NULL, crs = NULL,
  encoding = NULL) {
  no_other_arguments(...)
  call_verb("sr_split_by_clustering", environment(), parent.frame(), "sr_split")
}

sr_split_by_time <- function(points, time, at, ..., features = NULL, pca = NULL,
  coords = NULL, crs = NULL, encoding = NULL) {
  no_other_arguments(...)
  call_verb("sr_split_by_time", environment(), parent.frame(), "sr_split")
}

sr_split_by_region <- function(points, area, ..., features = NULL, pca = NULL,
  coords = NULL, crs = NULL, encoding = NULL) {
  no_other_arguments(...)
  call_verb("sr_split_by_region", environment(), parent.frame(), "sr_split")
}

sr_read_points <- function(path, ..., coords = NULL, crs = NULL, encoding = NULL) {
  no_other_arguments(...)
  call_verb("sr_read_points", environment(), parent.frame(), NULL)
}

sr_read_stack <- function(paths, ..., categorical = NULL, crs = NULL) {
  no_other_arguments(...)
  call_verb("sr_read_stack", environment(), parent.frame(), NULL)
}
