\name{sr_design_sample}
\alias{sr_design_sample}
\title{Draw a probability sample}
\description{
Draws points to label, with known chances and spread over the ground. Once labelled, they go into
\code{\link{sr_assess}} or \code{\link{sr_verify}} with no design to state. A message gives the precision to
expect.
}
\usage{
sr_design_sample(source, n = NULL, precision = NULL, area = NULL, ...)
}
\arguments{
  \item{source}{A map, polygons, or the result of \code{\link{sr_assess}} or its folder, whose error map then
    guides the sample.}
  \item{n}{The number of points, up to 100,000.}
  \item{precision}{In place of \code{n}, the standard error to aim for. For classes it is that of the overall
    accuracy. For amounts it is a share of the map's mean, or of the assessed error.}
  \item{area}{Polygons that can be reached. Conclusions then hold only there.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{strata}}{For a map: \code{"classes"}, a number of strata by value, or \code{"none"}. By default,
    up to 50 distinct whole numbers are classes, and other maps get five strata.}
  \item{\code{allocation}}{\code{"neyman"} (the default), \code{"proportional"} or \code{"equal"}.}
  \item{\code{minimum}}{The fewest points for a stratum. By default 30, or fewer if they would take half the
    sample.}
  \item{\code{accuracy}}{The user's accuracy to expect, 0.8 by default: a number, or a named vector with one for
    each class.}
  \item{\code{legend}}{The name of each class of the map. By default, a factor raster's levels.}
  \item{\code{blind}}{Leave out the mapped value, and give the strata names that do not betray it.}
  \item{\code{crs}}{The CRS of any input that has none.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
  \item{\code{nodata}}{Values of the map that mean "missing".}
  \item{\code{random_state}}{The seed, 0 by default.}
}
}
\value{
An \code{sf} object of points in random order, with the attribute \code{precision}. Add the labels, and keep
these columns.
  \item{id}{The order in which to label them.}
  \item{stratum, design_weight, design}{The design. A weight is the number of cells that a point stands for.}
  \item{mapped}{What the map says there.}
  \item{longitude, latitude}{In WGS84.}
}
\seealso{
\code{\link{sr_verify}}, \code{\link{sr_suggest_samples}}.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
points <- sr_design_sample(hill, n = 60)
points$height <- points$mapped + rnorm(60, mean = 1)
sr_assess(points, label = "height", map_raster = hill, compare = FALSE)$totals
}
}
