\name{sr_assess}
\alias{sr_assess}
\title{Estimate a map's real error}
\description{
Estimates the error, over the whole target, of a model fitted on all the samples, or of a map or predictions
made elsewhere. The estimate comes with an interval, and a verdict on how far it can be trusted.
}
\usage{
sr_assess(samples, target = NULL, label, model = NULL, ...)
}
\arguments{
  \item{samples}{Labelled points or polygons: an \code{sf} object, a \code{SpatVector}, a data frame, or the
    path of a layer or table.}
  \item{target}{What is to be mapped: a \code{SpatRaster} or the paths of rasters, or points or a data frame
    with the same feature columns as the samples. Without it, the valid cells of \code{map_raster} or the
    inside of \code{area}. A probability sample needs none.}
  \item{label}{The name of the samples' column that holds the true value.}
  \item{model}{One of the built-in models: \code{"forest"} (the default), \code{"boosting"}, \code{"linear"},
    \code{"knn"}, \code{"mlp"}, \code{"kriging"}, \code{"forest-kriging"} or \code{"gaussian-process"}. Or an
    R model, as described below.}
  \item{...}{Any of the options below, by name.}
}
\section{R models}{
A fitted model from \code{lm}, \code{glm}, \pkg{MASS}, \pkg{mgcv}, \pkg{ranger}, \pkg{randomForest} or
\pkg{caret} is refitted by repeating its call, with its weights, offset and settings. A \pkg{parsnip} model or
a workflow, fitted or not, is refitted from its specification. The features are by default those that it uses.

If the refit on all samples differs from your fit by more than its own randomness, it is refused. A response
that is the label's \code{log}, \code{log1p}, \code{log10}, \code{log2} or \code{sqrt} is turned back, with no
correction for bias.

You can also give the name \code{"ranger"}, \code{"lm"} or \code{"caret"}; or \code{list(fit = function(x, y),
predict = function(model, x))}, where \code{x} is a data frame and \code{predict} gives values, classes, or a
column of probabilities for each class. For \code{case_weights}, \code{fit} needs an argument \code{weights}.
}
\section{Options}{
\describe{
  \item{\code{predicted}}{In place of a model, the samples' column of held-out predictions. For two classes,
    values between 0 and 1 are the probability of the second in sorted order.}
  \item{\code{map_raster}}{In place of a model, a finished map: a \code{SpatRaster} or a path.}
  \item{\code{legend}}{The label of each mapped value: a two-column data frame, or text such as
    \code{"1=forest,2=water"}. By default, the levels of a factor raster.}
  \item{\code{training}}{A layer of the places where the model behind \code{predicted} or \code{map_raster}
    was trained. Samples there are left out.}
  \item{\code{area}}{Polygons, or \code{c(xmin, ymin, xmax, ymax)}, that cut the target. They never cut the
    samples.}
  \item{\code{zones}}{Polygons that each get an estimate.}
  \item{\code{zone_name}}{The zones' column of names. Polygons that share a name are one zone.}
  \item{\code{unit}}{The label's unit, such as \code{"t/ha"}. An amount has totals only if its unit is per
    area.}
  \item{\code{sample_predictors}}{Rasters to read at the samples, where the target is another date or a
    scenario.}
  \item{\code{sample_values}}{\code{"columns"} or \code{"rasters"}: which to use where the samples' columns
    and the rasters differ.}
  \item{\code{features}}{The names of the columns or raster layers to use. By default every raster layer, or
    every column that both sides have except the label, coordinates, identifiers and dates.}
  \item{\code{categorical}}{The names of features whose numbers are class codes. Text and factors are
    categorical already.}
  \item{\code{task}}{\code{"regression"} or \code{"classification"}, where the label could mean either, as a
    few distinct whole numbers can.}
  \item{\code{coords}}{The names of a plain table's east and north columns, unless they have usual names such
    as x and y.}
  \item{\code{crs}}{The CRS of any input that has none: an EPSG code, a string, or the result of
    \code{sf::st_crs}.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
  \item{\code{nodata}}{Values that mean "missing": \code{-9999} in every band and measured column, or
    \code{c(depth = 0, map = 255)} by name.}
  \item{\code{case_weights}}{The column of weights to fit the model with. They do not weigh its errors. A
    fitted model's own weights are repeated without it.}
  \item{\code{group}}{The column that names the unit that was measured repeatedly, such as a plot. A unit
    stays in one fold.}
  \item{\code{time}}{The column of dates or years, for folds that test on later dates.}
  \item{\code{target_time}}{The date or year of a target that has no \code{time} column.}
  \item{\code{strata}}{A probability sample's strata: a column, a raster, or \code{"map"} for the map's
    classes.}
  \item{\code{stratum_areas}}{The hectares of each stratum, where \code{strata} is a column: another column, a
    named vector, a two-column data frame, or text such as \code{"a=120,b=80"}.}
  \item{\code{design_weights}}{A probability sample's column of weights, each 1 / inclusion probability.}
  \item{\code{simple_random}}{\code{TRUE} if the samples are a simple random sample of the target.}
  \item{\code{method}}{\code{"auto"}, the default and the recommended one, matches held-out losses to the
    target. The others weigh the samples: \code{"kmm"} (kernel mean matching), \code{"kmm-w"} (the same, in a
    projection that matters to the losses), \code{"iw"} (a ratio of kernel densities), \code{"classifier"},
    \code{"kliep"}, \code{"rulsif"} or \code{"lhss"} (other estimates of the density ratio), or \code{"nw"}
    (no weighting).}
  \item{\code{pca}}{For a weighting method, the number of principal components to weigh on or, if below 1,
    their share of the variance.}
  \item{\code{compare}}{Whether also to give random, spatial and kNNDM cross-validation (up to ten more
    refits) and the usual weighting methods; \code{TRUE} by default.}
  \item{\code{metric}}{For amounts, \code{"rmse"} (the default), \code{"mse"} or \code{"mae"}. For classes,
    \code{"error_rate"} (the default), \code{"accuracy"}, \code{"log_loss"}, \code{"brier"}, \code{"auc"} or
    \code{"f1"} (both are means over the classes).}
  \item{\code{level}}{The level of the intervals, and of each cell's interval or set of classes; 0.9 by
    default.}
  \item{\code{limits}}{The least and the greatest value that an amount can take, such as \code{c(0, NA)}. By
    default, those that the labels plainly have.}
  \item{\code{colours}}{Of the classes: a named vector such as \code{c(forest = "#117733")}, or a two-column
    data frame. By default, those of \code{map_raster}.}
  \item{\code{max_refits}}{The most fits of a model, from 3 to 40 (the default).}
  \item{\code{threshold_folds}}{The folds behind the applicability threshold: \code{"knndm"} (the default),
    \code{"blocks"} or \code{"random"}.}
  \item{\code{parallel}}{Whether to refit on several threads; \code{TRUE} by default. R models always run one
    fold at a time.}
  \item{\code{random_state}}{The seed, 0 by default. \code{set.seed} has no effect on the result.}
}
}
\value{
A list of class \code{sr_assessment}. \code{print} gives a summary, \code{plot} draws each method's interval,
and \code{as.data.frame} gives \code{table}. Fields that do not apply are \code{NULL}.
  \item{estimate}{The \code{metric} over the target.}
  \item{interval}{Its low and high ends.}
  \item{naive}{The same figure from random folds, with every sample counted alike.}
  \item{verdict}{\code{"reliable"}, \code{"caution"} or \code{"unreliable"}. It judges the estimate, not the
    map.}
  \item{reasons}{Why, and what to do about it.}
  \item{task, metric, method, level}{The settings that were used.}
  \item{estimate_inside}{The estimate within the area of applicability.}
  \item{bias, r2}{For amounts, the mean of predicted minus observed, and R squared, both over the target.}
  \item{bias_interval, r2_interval}{Their low and high ends.}
  \item{confusion}{For classes, shares of the target, with the mapped class in rows and the observed one in
    columns.}
  \item{classes}{For classes, each one's \code{users_accuracy}, \code{producers_accuracy} and
    \code{area_share}, with the ends of their intervals.}
  \item{table}{A row for each \code{method}: its \code{estimate}, \code{low} and \code{high}, and its weights'
    \code{ess}, \code{max_weight}, \code{mmd_before}, \code{mmd_after} and \code{converged}, as in
    \code{\link{sr_weights}}.}
  \item{methods}{The same as a list.}
  \item{samples}{The samples that were used, with \code{prediction}, \code{loss} and \code{fold} from random
    folds, \code{weight}, \code{unit} and \code{input_row}.}
  \item{weights}{Those samples' weights, with mean 1.}
  \item{totals}{The mean and total of an amount, or each class's share and area, with intervals and beside what
    the map alone says. It has rows for the whole target (\code{"all"}) and for each zone.}
  \item{zones}{The polygons of \code{zones}, each with its \code{estimate}, \code{low}, \code{high},
    \code{outside_share}, \code{n_cells}, \code{n_samples} and totals.}
  \item{lcf_auc, lcf}{How clustered the samples are, and the curve behind that score, as in
    \code{\link{sr_lcf}}.}
  \item{diagnostics}{A list of the figures behind the verdict, such as \code{ess} (the effective sample size)
    and \code{outside_share} (the share of the target outside the area of applicability), and each feature's
    \code{importance}.}
  \item{n_samples, n_dropped, dropped}{How many samples were used, how many were not, and the latter by
    cause.}
  \item{inputs}{A data frame of each column and band that was offered: its \code{name} and \code{source}, the
    \code{role} that it got, and the \code{reason}.}
  \item{notes}{Remarks on the input.}
  \item{summary}{The text that \code{print} shows.}
}
\section{Errors}{
In every function of the package, bad input raises a condition of class \code{spatialrisk_input_error}, a
missing engine \code{spatialrisk_engine_error}, and any other failure of the engine
\code{spatialrisk_python_error}. All inherit from \code{spatialrisk_error}.
}
\seealso{
\code{\link{predict.sr_assessment}} gives the maps, and \code{\link{sr_save}} writes them with the report.
\code{\link{sr_suggest_samples}} says where to sample next.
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
