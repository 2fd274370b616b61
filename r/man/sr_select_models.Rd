\name{sr_select_models}
\alias{sr_select_models}
\title{Rank models for a target}
\description{
Ranks models by their estimated error over the target, on shared folds. Each estimate is that of
\code{\link{sr_assess}}.
}
\usage{
sr_select_models(candidates, samples, target = NULL, label, ...)
}
\arguments{
  \item{candidates}{A named list of models, or a vector of their names. Each is one that
    \code{\link{sr_assess}} takes.}
  \item{samples}{Labelled points or polygons: an \code{sf} object, a \code{SpatVector}, a data frame, or the
    path of a layer or table.}
  \item{target}{What is to be mapped: a \code{SpatRaster} or the paths of rasters, or points or a data frame
    with the same feature columns as the samples.}
  \item{label}{The name of the samples' column that holds the true value.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{method}}{\code{"auto"}, the default, matches held-out losses to the target. The others weigh the
    samples: \code{"kmm"} (kernel mean matching), \code{"kmm-w"} (the same, in a projection that matters to
    the losses), \code{"iw"} (a ratio of kernel densities), \code{"classifier"}, \code{"kliep"},
    \code{"rulsif"} or \code{"lhss"} (other estimates of the density ratio), or \code{"nw"} (no weighting).}
  \item{\code{metric}}{For amounts, \code{"rmse"} (the default), \code{"mse"} or \code{"mae"}. For classes,
    \code{"error_rate"} (the default), \code{"accuracy"}, \code{"log_loss"}, \code{"brier"}, \code{"auc"} or
    \code{"f1"} (both are means over the classes).}
  \item{\code{area}}{Polygons, or \code{c(xmin, ymin, xmax, ymax)}, that cut the target. They never cut the
    samples.}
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
  \item{\code{level}}{The level of the intervals, 0.9 by default.}
  \item{\code{max_refits}}{The most fits of a model, from 3 to 40 (the default).}
  \item{\code{parallel}}{Whether to refit on several threads; \code{TRUE} by default. R models always run one
    fold at a time.}
  \item{\code{random_state}}{The seed, 0 by default. \code{set.seed} has no effect on the result.}
}
}
\value{
A data frame of class \code{sr_ranking}, with a row for each candidate, the best first. \code{plot} draws the
intervals.
  \item{model, rank}{The candidate's name and place.}
  \item{estimate, low, high}{Its error over the target, and the ends of the interval.}
  \item{naive}{Its error from random folds, with every sample counted alike.}
  \item{difference, difference_low, difference_high}{Its estimate minus the best one, with a paired interval.
    If that holds 0, the two cannot be told apart.}
  \item{error}{The message of a candidate that failed. It comes last, without figures.}
  \item{verdict, reasons}{How far its estimate can be trusted, and why.}
}
\seealso{
\code{\link{sr_assess}}, for the chosen model's report and maps.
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
