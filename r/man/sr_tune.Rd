% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_tune}
\alias{sr_tune}
\title{Find the best model}
\description{
Search models, settings and predictors by their error over the target, blend the best, and assess
and map the winner.
}
\usage{
sr_tune(samples, target = NULL, label, models = NULL, select_features = FALSE, ...,
  area = NULL, max_fits = NULL, task = NULL, threshold = NULL, zones = NULL,
  zone_name = NULL, unit = NULL, case_weights = NULL, group = NULL, time = NULL,
  target_time = NULL, limits = NULL, colours = NULL, metric = NULL, level = 0.9,
  sample_predictors = NULL, sample_values = NULL, features = NULL, categorical = NULL,
  nodata = NULL, coords = NULL, crs = NULL, encoding = NULL, parallel = TRUE,
  random_state = 0)
}
\arguments{
  \item{samples}{Samples, as points, polygons or a table. Give an \code{sf} object, a \code{SpatVector}, a data frame
    or a path.}
  \item{target}{What is to be mapped. It is predictor rasters, or points or a table with the same feature columns as
    the samples. Give a \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{label}{Label, the column with the true value.}
  \item{models}{Models to search, each with several settings (default: all). Choose from "forest", "boosting",
    "linear", "knn", "mlp", "kriging", "forest-kriging", "gaussian-process". The forest, or else the
    first, is kept unless the others really gain on it. R models will do too, in a named list, as
    \link{sr_models} describes.}
  \item{select_features}{Also choose among the features. The default is FALSE.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{area}{Area to cut the target to. It never cuts the samples. Give an \code{sf} object, a \code{SpatVector},
    a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{max_fits}{Most fits in all (default: 400, and more to choose features). Choosing features takes up to 1,320
    more. A smaller budget has fewer folds and candidates, and a larger one has more candidates.}
  \item{task}{Task, where the label could mean either. Choose from "regression", "classification". A few distinct
    whole numbers can be classes or amounts.}
  \item{threshold}{For two classes, the probability from which the second is mapped. The classes are in sorted order,
    and the probability is the model's own. Without it, the map is the model's own choice of class.}
  \item{zones}{Zones that each get an estimate and totals. Give an \code{sf} object, a \code{SpatVector}, a path or
    \code{c(xmin, ymin, xmax, ymax)}.}
  \item{zone_name}{Column of the zones' names. Polygons that share a name are one zone.}
  \item{unit}{Unit of the label, such as t/ha; an amount has totals only if it is per area.}
  \item{case_weights}{Column of weights to fit the model with. They do not weigh its errors. A fitted R model's own
    weights are repeated without it.}
  \item{group}{Column of the unit that was measured repeatedly. A unit, such as a plot, stays in one fold.}
  \item{time}{Column of dates or years. Some folds then test on later dates.}
  \item{target_time}{Date or year of a target that has no time column.}
  \item{limits}{Least and greatest possible value of the label, or none for either. By default they are those that
    the labels plainly have. An example is \code{c(0, NA)}.}
  \item{colours}{Colours of the classes: forest=#117733,water=blue, or a two-column table. By default a finished map
    keeps its own. A named vector will do too.}
  \item{metric}{Metric (default: rmse or error_rate). Choose from "rmse", "mse", "mae", "error_rate", "accuracy",
    "log_loss", "brier". A blend is fitted to the squared error, or for classes to the Brier score,
    and must gain in this metric too. A function of the vectors (y, predicted) that gives each row's
    loss will do too.}
  \item{level}{Level of the intervals. It holds for each cell's interval or set of classes too. The default is 0.9.}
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
The winner of the search. Its plot shows the candidates, and saving it writes the winner's maps and
report. Its class is \code{sr_tuning}, which has methods for \code{print} and \code{plot}.
  \item{winner, shares}{Its name in \code{table}, and its members' shares.}
  \item{model, features}{The winner, unfitted, and its predictors. Both can go to \code{\link{sr_assess}}.}
  \item{gain, gain_interval}{How much better its figure is than the default forest's, with a paired interval.}
  \item{table}{A row for the winner and each candidate: its \code{estimate}, its \code{difference} from the
    winner's with a paired interval, its \code{share} of the winner, and any \code{error}.}
  \item{importance}{Each predictor's share in moving the map over the target.}
  \item{n_fits}{How many fits the search took.}
  \item{assessment}{The winner's assessment, which allows for the search.}
}
\seealso{
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

best <- sr_tune(plots, predictors, "carbon", max_fits = 60)
best
plot(best)
terra::plot(predict(best$assessment)$prediction)
}
}
