% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_select_models}
\alias{sr_select_models}
\title{Rank models}
\description{
Rank models by their estimated error over the target. They share their folds, and each estimate is
that of assess.
}
\usage{
sr_select_models(candidates, samples, target = NULL, label, ..., area = NULL,
  method = "auto", task = NULL, threshold = NULL, case_weights = NULL, group = NULL,
  time = NULL, metric = NULL, level = 0.9, max_refits = 40, sample_predictors = NULL,
  sample_values = NULL, features = NULL, categorical = NULL, nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL, parallel = TRUE, random_state = 0)
}
\arguments{
  \item{candidates}{Models to rank. Choose from "forest", "boosting", "linear", "knn", "mlp", "kriging",
    "forest-kriging", "gaussian-process". R models will do too, in a named list, as \link{sr_models}
    describes.}
  \item{samples}{Samples, as points, polygons or a table. Give an \code{sf} object, a \code{SpatVector}, a data frame
    or a path.}
  \item{target}{What is to be mapped. It is predictor rasters, or points or a table with the same feature columns as
    the samples. Give a \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{label}{Label, the column with the true value.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{area}{Area to cut the target to. It never cuts the samples. Give an \code{sf} object, a \code{SpatVector},
    a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{method}{Method. Choose from "auto", "nw", "iw", "classifier", "kmm", "kmm-w", "kliep", "rulsif", "lhss". The
    recommended "auto" matches held-out errors to the target. The others weigh samples. "kmm" is
    kernel mean matching, and "kmm-w" is the same in a projection that matters to the label or the
    losses. "iw" is a ratio of kernel densities, "nw" is no weighting, and the rest are other
    estimates of the density ratio. The default is "auto".}
  \item{task}{Task, where the label could mean either. Choose from "regression", "classification". A few distinct
    whole numbers can be classes or amounts.}
  \item{threshold}{For two classes, the probability from which the second is mapped. The classes are in sorted order,
    and the probability is the model's own. Without it, the map is the model's own choice of class.}
  \item{case_weights}{Column of weights to fit the model with. They do not weigh its errors. A fitted R model's own
    weights are repeated without it.}
  \item{group}{Column of the unit that was measured repeatedly. A unit, such as a plot, stays in one fold.}
  \item{time}{Column of dates or years. Some folds then test on later dates.}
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
A table with a row for each candidate, the best first. Its class is \code{sr_ranking}, which has
methods for \code{print} and \code{plot}.
  \item{model, rank}{The candidate's name and place.}
  \item{estimate, low, high}{Its error over the target, and the ends of the interval.}
  \item{naive}{Its error from random folds, with every sample counted alike.}
  \item{difference, difference_low, difference_high}{Its estimate minus the best one, with a paired interval. If that holds 0, the two cannot be told
    apart.}
  \item{error}{The message of a candidate that failed. It comes last, without figures.}
  \item{verdict, reasons}{How far its estimate can be trusted, and why.}
}
\seealso{
\code{\link{sr_assess}} gives the chosen model's report and maps. \link{spatialrisk} describes the
results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

ranking <- sr_select_models(c("lm", "knn"), plots, predictors, "carbon", max_refits = 4)
ranking
plot(ranking)
}
}
