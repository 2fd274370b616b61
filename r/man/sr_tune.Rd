\name{sr_tune}
\alias{sr_tune}
\title{Find the best model for a target}
\description{
Searches models, settings and predictors by their error over the target, on shared folds, and blends the best.
The simpler model is kept unless the gain is real. The winner's assessment allows for the search.
}
\usage{
sr_tune(samples, target = NULL, label, models = NULL, select_features = FALSE, ...)
}
\arguments{
  \item{samples}{Labelled points or polygons: an \code{sf} object, a \code{SpatVector}, a data frame, or the
    path of a layer or table.}
  \item{target}{What is to be mapped: a \code{SpatRaster} or the paths of rasters, or points or a data frame
    with the same feature columns as the samples.}
  \item{label}{The name of the samples' column that holds the true value.}
  \item{models}{A list of the models that \code{\link{sr_assess}} takes, or a vector of their names. A built-in
    name stands for several settings. By default, all of those. \code{"forest"}, or else the first, is kept
    unless the others really gain on it.}
  \item{select_features}{Whether also to choose among the features.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{max_fits}}{The most fits in all: by default 400, and up to 1,320 more to choose features.}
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
  \item{\code{metric}}{As for \code{\link{sr_assess}}, but not \code{"auc"} or \code{"f1"}.}
  \item{\code{level}}{The level of the intervals, and of each cell's interval or set of classes; 0.9 by
    default.}
  \item{\code{limits}}{The least and the greatest value that an amount can take, such as \code{c(0, NA)}. By
    default, those that the labels plainly have.}
  \item{\code{colours}}{Of the classes: a named vector such as \code{c(forest = "#117733")}, or a two-column
    data frame. By default, those of \code{map_raster}.}
  \item{\code{parallel}}{Whether to refit on several threads; \code{TRUE} by default. R models always run one
    fold at a time.}
  \item{\code{random_state}}{The seed, 0 by default. \code{set.seed} has no effect on the result.}
}
}
\value{
A list of class \code{sr_tuning}. \code{print} gives a summary, \code{plot} draws the candidates, and
\code{\link{sr_save}} writes the winner's maps and report.
  \item{winner, shares}{Its name in \code{table}, and its members' shares.}
  \item{model, features}{The winner, unfitted, and its predictors: both for \code{\link{sr_assess}}.}
  \item{gain, gain_interval}{How much better its figure is than the default forest's, with a paired interval.}
  \item{table}{A row for the winner and each candidate: its \code{estimate}, its \code{difference} from the
    winner's with a paired interval, its \code{share} of the winner, and any \code{error}.}
  \item{importance}{Each predictor's share in moving the map over the target.}
  \item{n_fits}{How many fits the search took.}
  \item{assessment}{The winner's \code{sr_assessment}, for \code{predict} and the other functions.}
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
