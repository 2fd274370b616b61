% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_compare_maps}
\alias{sr_compare_maps}
\title{Compare finished maps}
\description{
Rank finished maps by their error on one sample, with paired intervals for the differences.
}
\usage{
sr_compare_maps(samples, maps, label, ..., legend = NULL, area = NULL,
  strata = NULL, stratum_areas = NULL, design_weights = NULL, simple_random = FALSE,
  task = NULL, metric = NULL, training = NULL, group = NULL, level = 0.9, nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL, random_state = 0)
}
\arguments{
  \item{samples}{Samples, as points, polygons or a table. Give an \code{sf} object, a \code{SpatVector}, a data frame
    or a path.}
  \item{maps}{Maps to compare. A map without a name gets its file's. Their grids may differ. Give a named list, or
    paths.}
  \item{label}{Label, the column with the true value.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{legend}{The map's classes: 1=forest,2=water, or a two-column table. By default they are those in its file,
    or the levels of a factor raster in R. One serves all the maps. For one each, put " | " between
    them. A named vector will do too.}
  \item{area}{Area to cut the target to. It never cuts the samples. Give an \code{sf} object, a \code{SpatVector},
    a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{strata}{Strata of a probability sample: a column, a raster, or the name of a map. Samples from
    \code{\link{sr_design_sample}} carry their own design.}
  \item{stratum_areas}{Hectares of each stratum: a column, a=10,b=20, or a two-column table. It goes with strata that are a
    column. A named vector will do too.}
  \item{design_weights}{Column of design weights (1 / inclusion probability).}
  \item{simple_random}{The samples are a simple random sample of the target. The default is FALSE.}
  \item{task}{Task, where the label could mean either. Choose from "regression", "classification". A few distinct
    whole numbers can be classes or amounts.}
  \item{metric}{Metric (default: rmse or error_rate). Choose from "rmse", "mse", "mae", "error_rate", "accuracy",
    "log_loss", "brier". A function of the vectors (y, predicted) that gives each row's loss will do
    too.}
  \item{training}{Where a model made elsewhere was trained. Samples there are left out. Give an \code{sf} object, a
    \code{SpatVector}, a data frame or a path.}
  \item{group}{Column of the unit that was measured repeatedly. A unit, such as a plot, stays in one fold.}
  \item{level}{Level of the intervals. It holds for each cell's interval or set of classes too. The default is 0.9.}
  \item{nodata}{Values that mean missing: -9999 in every band and column, or NAME=0 in one. By name, give
    \code{c(depth = 0)}.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
A table as that of \code{\link{sr_select_models}}, with a row for each map, the best first. For
classes, its attribute \code{classes} compares each one's user's and producer's accuracy in the same
way. Its class is \code{sr_ranking}, which has methods for \code{print} and \code{plot}.
}
\seealso{
\code{\link{sr_assess}} gives one map's report and areas. \link{spatialrisk} describes the results
and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
before <- 1 + (hill > 170)
after <- 1 + (hill > 160)
legend <- c("1" = "forest", "2" = "other")
points <- sr_design_sample(before, n = 100, after = after, legend = legend, focus = "forest -> other", buffer = 1)
height <- terra::extract(hill, points)[[2]]
points$then <- ifelse(height > 170, "other", "forest")
points$now <- ifelse(height > 158, "other", "forest")

ranking <- sr_compare_maps(points, list(old = before, new = after), "now", legend = legend)
ranking
attr(ranking, "classes")
}
}
