% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_assess}
\alias{sr_assess}
\title{Assess a map's error}
\description{
Estimate a map's real error, where it is worst, and how far to trust that. Give samples and
predictors, samples with held-out predictions, or a finished map with reference points.
}
\usage{
sr_assess(samples, target = NULL, label, model = NULL, ..., area = NULL,
  predicted = NULL, map_raster = NULL, legend = NULL, strata = NULL, zones = NULL,
  zone_name = NULL, unit = NULL, task = NULL, threshold = NULL, method = "auto",
  training = NULL, case_weights = NULL, group = NULL, time = NULL, target_time = NULL,
  stratum_areas = NULL, design_weights = NULL, simple_random = FALSE,
  threshold_folds = "knndm", compare = TRUE, limits = NULL, colours = NULL, pca = NULL,
  metric = NULL, level = 0.9, max_refits = 40, sample_predictors = NULL,
  sample_values = NULL, features = NULL, categorical = NULL, nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL, parallel = TRUE, random_state = 0)
}
\arguments{
  \item{samples}{Samples, as points, polygons or a table. Give an \code{sf} object, a \code{SpatVector}, a data frame
    or a path.}
  \item{target}{What is to be mapped. It is predictor rasters, or points or a table with the same feature columns as
    the samples. Without it, it is the valid cells of the finished map or the inside of the area,
    with the coordinates and any mapped value as features. A probability sample needs none. Give a
    \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{label}{Label, the column with the true value.}
  \item{model}{Model to fit (default: forest). Choose from "forest", "boosting", "linear", "knn", "mlp", "kriging",
    "forest-kriging", "gaussian-process". An R model will do too, as \link{sr_models} describes.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{area}{Area to cut the target to. It never cuts the samples. Give an \code{sf} object, a \code{SpatVector},
    a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{predicted}{Column of held-out predictions, in place of a model. For two classes, values between 0 and 1 are the
    probability of the second in sorted order.}
  \item{map_raster}{Finished map, in place of a model. It may be in tiles. Give a \code{SpatRaster} or paths.}
  \item{legend}{The map's classes: 1=forest,2=water, or a two-column table. By default they are those in its file,
    or the levels of a factor raster in R. A named vector will do too.}
  \item{strata}{Strata of a probability sample: a column, a raster, or map. The word "map" stands for the map's
    classes. Samples from \code{\link{sr_design_sample}} carry their own design.}
  \item{zones}{Zones that each get an estimate and totals. Give an \code{sf} object, a \code{SpatVector}, a path or
    \code{c(xmin, ymin, xmax, ymax)}.}
  \item{zone_name}{Column of the zones' names. Polygons that share a name are one zone.}
  \item{unit}{Unit of the label, such as t/ha; an amount has totals only if it is per area.}
  \item{task}{Task, where the label could mean either. Choose from "regression", "classification". A few distinct
    whole numbers can be classes or amounts.}
  \item{threshold}{For two classes, the probability from which the second is mapped. The classes are in sorted order,
    and the probability is the model's own. Without it, the map is the model's own choice of class.}
  \item{method}{Method. Choose from "auto", "nw", "iw", "classifier", "kmm", "kmm-w", "kliep", "rulsif", "lhss". The
    recommended "auto" matches held-out errors to the target. The others weigh samples. "kmm" is
    kernel mean matching, and "kmm-w" is the same in a projection that matters to the label or the
    losses. "iw" is a ratio of kernel densities, "nw" is no weighting, and the rest are other
    estimates of the density ratio. The default is "auto".}
  \item{training}{Where a model made elsewhere was trained. Samples there are left out. Give an \code{sf} object, a
    \code{SpatVector}, a data frame or a path.}
  \item{case_weights}{Column of weights to fit the model with. They do not weigh its errors. A fitted R model's own
    weights are repeated without it.}
  \item{group}{Column of the unit that was measured repeatedly. A unit, such as a plot, stays in one fold.}
  \item{time}{Column of dates or years. Some folds then test on later dates.}
  \item{target_time}{Date or year of a target that has no time column.}
  \item{stratum_areas}{Hectares of each stratum: a column, a=10,b=20, or a two-column table. It goes with strata that are a
    column. A named vector will do too.}
  \item{design_weights}{Column of design weights (1 / inclusion probability).}
  \item{simple_random}{The samples are a simple random sample of the target. The default is FALSE.}
  \item{threshold_folds}{Folds behind the applicability threshold. Choose from "knndm", "blocks", "random". The default is
    "knndm".}
  \item{compare}{Give the other methods too. They are random, spatial and kNNDM cross-validation, which take up to
    ten more refits, and the usual weighting methods, on up to 10,000 rows a side. The default is
    TRUE.}
  \item{limits}{Least and greatest possible value of the label, or none for either. By default they are those that
    the labels plainly have. An example is \code{c(0, NA)}.}
  \item{colours}{Colours of the classes: forest=#117733,water=blue, or a two-column table. By default a finished map
    keeps its own. A named vector will do too.}
  \item{pca}{Principal components to keep, or their share of the variance. A weighting method then works on those
    in place of the features.}
  \item{metric}{Metric (default: rmse or error_rate). Choose from "rmse", "mse", "mae", "error_rate", "accuracy",
    "log_loss", "brier", "auc", "f1". AUC and F1 are means over the classes. A function of the
    vectors (y, predicted) that gives each row's loss will do too.}
  \item{level}{Level of the intervals. It holds for each cell's interval or set of classes too. The default is 0.9.}
  \item{max_refits}{Most fits of a model, from 3 to 40. The default is 40.}
  \item{sample_predictors}{Rasters to read at the samples, where the target is another date or a scenario. Give a
    \code{SpatRaster} or paths.}
  \item{sample_values}{Values to use, where the samples' columns differ from the rasters. Choose from "columns", "rasters".}
  \item{features}{Features to use (default: all bands, or all shared columns). The label, coordinates, identifiers and
    dates are not taken unasked.}
  \item{categorical}{Features whose numbers are class codes. Text and factors are categorical already.}
  \item{nodata}{Values that mean missing: -9999 in every band and column, or NAME=0 in one. By name, give
    \code{c(depth = 0)}.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
  \item{parallel}{Refit on several threads. The default is TRUE. R models always run one fold at a time.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
An assessment. Its plot shows each method's interval, and its fields are empty where they do not
apply. Its class is \code{sr_assessment}, which has methods for \code{print} and \code{plot}.
  \item{estimate, interval}{The \code{metric} over the target, and its low and high ends.}
  \item{naive}{The same figure from random folds, with every sample counted alike.}
  \item{verdict, reasons}{"reliable", "caution" or "unreliable", and why. It judges the estimate, not the map.}
  \item{task, metric, method, level}{The settings that were used.}
  \item{estimate_inside}{The estimate within the area of applicability.}
  \item{bias, bias_interval}{For amounts, the mean of predicted minus observed over the target.}
  \item{r2, r2_interval}{For amounts, R squared over the target.}
  \item{confusion}{For classes, shares of the target, with the mapped class in rows and the observed one in columns.}
  \item{baseline_accuracy}{For classes, the accuracy of a map that shows the commonest one everywhere.}
  \item{classes}{Each class's \code{users_accuracy}, \code{producers_accuracy} and \code{area_share}, with intervals.}
  \item{table}{A row for each method: its \code{estimate}, \code{low} and \code{high}, and the figures of its
    weights, as in \code{\link{sr_weights}}. The JSON and R have the same by name in \code{methods}.}
  \item{samples}{The samples that were used, with \code{prediction}, \code{loss} and \code{fold} from random folds,
    any \code{probability_CLASS} from those, \code{weight}, \code{unit} and \code{input_row}.}
  \item{weights}{Those samples' weights, with mean 1.}
  \item{totals}{The mean and total of an amount, or each class's share and area, with standard errors and intervals,
    beside the map's own. It has rows for the whole target ("all") and for each zone.}
  \item{totals_verdict, totals_reasons}{How far to trust the whole target's totals, and why. Each row of \code{totals} has its own
    \code{verdict} too.}
  \item{strata}{For a probability sample, each stratum's area, counts and weight.}
  \item{correlogram, variances}{For model-based totals, how alike the errors are by distance, and the parts of each mean's variance.}
  \item{zones}{The zones, each with its \code{estimate}, \code{low}, \code{high}, \code{outside_share},
    \code{n_cells}, \code{n_samples} and totals.}
  \item{lcf_auc, lcf}{How clustered the samples are, and the curve behind that score, as in \code{\link{sr_lcf}}.}
  \item{diagnostics}{The figures behind the verdict, such as \code{ess} (the effective sample size) and
    \code{outside_share} (the share of the target outside the area of applicability), and each
    feature's \code{importance}.}
  \item{dropped}{How many samples were left out, by cause.}
  \item{n_samples, n_dropped}{How many samples were used, and how many could not be.}
  \item{inputs}{Each column and band that was offered: its \code{name} and \code{source}, the \code{role} that it
    got, and the \code{reason}.}
  \item{notes}{Remarks on the input and the methods.}
}
\seealso{
\code{\link{predict.sr_assessment}} gives the maps, and \code{\link{sr_save}} writes them with the
report. \code{\link{sr_explain}} says what moves them, \code{\link{simulate.sr_assessment}} gives
plausible true maps, and \code{\link{sr_suggest_samples}} says where to sample next.
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

a <- sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)
a
a$interval
plot(a)
}
}
