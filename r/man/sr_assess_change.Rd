% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_assess_change}
\alias{sr_assess_change}
\title{Change between two dates}
\description{
Estimate how much changed between two maps, and the emissions that go with it. Give samples that are
labelled at both dates.
}
\usage{
sr_assess_change(samples, before, after, labels, ..., legend = NULL,
  factors = NULL, zones = NULL, zone_name = NULL, unit = NULL, area = NULL, strata = NULL,
  task = NULL, stratum_areas = NULL, design_weights = NULL, simple_random = FALSE,
  colours = NULL, training = NULL, group = NULL, level = 0.9, nodata = NULL,
  coords = NULL, crs = NULL, encoding = NULL, random_state = 0)
}
\arguments{
  \item{samples}{Samples, as points, polygons or a table. Give an \code{sf} object, a \code{SpatVector}, a data frame
    or a path.}
  \item{before}{Map of the first date. It may be in tiles. Give a \code{SpatRaster} or paths.}
  \item{after}{Map of the second date. It must have the same cells. Give a \code{SpatRaster} or paths.}
  \item{labels}{Columns of the true values: before, then after.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{legend}{The map's classes: 1=forest,2=water, or a two-column table. By default they are those in its file,
    or the levels of a factor raster in R. One serves all the maps. For one each, put " | " between
    them. A named vector will do too.}
  \item{factors}{Emission factors: forest -> other=350+-40, a table, or the results folder of a stock. Each factor is
    per hectare, and comes with its standard error. So will \code{list("forest -> other" = c(350,
    40))}, a data frame or an assessment.}
  \item{zones}{Zones that each get an estimate and totals. Give an \code{sf} object, a \code{SpatVector}, a path or
    \code{c(xmin, ymin, xmax, ymax)}.}
  \item{zone_name}{Column of the zones' names. Polygons that share a name are one zone.}
  \item{unit}{Unit of the factors or of the maps' amounts, such as t CO2/ha.}
  \item{area}{Area to cut the target to. It never cuts the samples. Give an \code{sf} object, a \code{SpatVector},
    a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{strata}{Strata of a probability sample: a column, a raster, or map. The word "map" stands for the map's
    classes. Samples from \code{\link{sr_design_sample}} carry their own design.}
  \item{task}{Task, where the label could mean either. Choose from "regression", "classification". A few distinct
    whole numbers can be classes or amounts.}
  \item{stratum_areas}{Hectares of each stratum: a column, a=10,b=20, or a two-column table. It goes with strata that are a
    column. A named vector will do too.}
  \item{design_weights}{Column of design weights (1 / inclusion probability).}
  \item{simple_random}{The samples are a simple random sample of the target. The default is FALSE.}
  \item{colours}{Colours of the classes: forest=#117733,water=blue, or a two-column table. By default a finished map
    keeps its own. A named vector will do too.}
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
The assessment of the map of change, with the fields of \code{\link{sr_assess}}. Its classes are
named as "forest -> other", and its amount is the second minus the first. Its class is
\code{sr_assessment}, which has methods for \code{print} and \code{plot}.
  \item{totals}{Each transition's share and area, or the change in the mean and in the total.}
  \item{change}{For classes, each one's gain, loss and net change, in the columns of \code{totals}. For amounts, the
    shares of the ground with a clear rise and a clear fall.}
  \item{emissions}{A row for the whole target and for each zone: the \code{total} with its interval, its
    \code{half_width_percent}, and the shares of its variance that come from the areas and from the
    factors.}
  \item{factors}{The parts of those totals, each with its area, its factor and that factor's \code{variance_share}.}
  \item{change_verdict, change_reasons}{How far to trust the emissions, or else the greatest loss of a class, or the change in an amount;
    and why.}
}
\seealso{
\code{\link{sr_design_sample}} draws the sample. \link{spatialrisk} describes the results and the
errors.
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

factors <- list("forest -> other" = c(350, 40))
change <- sr_assess_change(points, before, after, c("then", "now"), legend = legend, factors = factors, unit = "t CO2/ha")
change$emissions
}
}
