% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_design_sample}
\alias{sr_design_sample}
\title{Draw a probability sample}
\description{
Draw a probability sample to label, spread over the ground. Its source is a map, a results folder or
an area. Give either the number of points or a precision.
}
\usage{
sr_design_sample(source, n = NULL, precision = NULL, area = NULL, ..., after = NULL,
  focus = NULL, buffer = NULL, counts = NULL, strata = NULL, allocation = "neyman",
  minimum = NULL, legend = NULL, blind = FALSE, accuracy = NULL, nodata = NULL,
  crs = NULL, encoding = NULL, random_state = 0)
}
\arguments{
  \item{source}{A map, an area, or an assessment or its folder. An assessment's error map guides the sample. Give a
    \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{n}{Number of points. It can be up to 100,000.}
  \item{precision}{In place of a number, the standard error to aim for, such as 0.02. For classes it is that of the
    overall accuracy, and with a focus a share of that area. For amounts it is a share of the map's
    mean, or of the assessed error.}
  \item{area}{Area that can be reached. Conclusions then hold only there. Give an \code{sf} object, a
    \code{SpatVector}, a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{after}{Map of a second date, to sample the change. The strata are then the transitions, or ranges of the
    difference. Give a \code{SpatRaster} or paths.}
  \item{focus}{Class or transition whose area matters most, such as forest -> other. The points go where they make
    that area most precise. A star stands for any other class.}
  \item{buffer}{Width in cells of a stratum around the focus, such as 2. Most of what a map misses lies there.}
  \item{counts}{In place of a number, the points in each stratum: forest=200,buffer=100, or a table. A named vector
    will do too.}
  \item{strata}{Strata of a map: classes, none, or a number of strata by value. By default, up to 50 distinct whole
    numbers are classes, and other maps get five strata.}
  \item{allocation}{Allocation to the strata. Choose from "neyman", "proportional", "equal". The default is "neyman".}
  \item{minimum}{Fewest points in a stratum (default: up to 30). The default is lower where those points would take
    half the sample, or a sixth with a focus.}
  \item{legend}{The map's classes: 1=forest,2=water, or a two-column table. By default they are those in its file,
    or the levels of a factor raster in R. One serves all the maps. For one each, put " | " between
    them. A named vector will do too.}
  \item{blind}{Hide the mapped value from the labeller. The strata and the weights, which would betray it, are
    hidden too. The default is FALSE.}
  \item{accuracy}{User's accuracy to expect: 0.8, forest=0.9,water=0.7, or a table. By default it is 0.8. A named
    vector will do too.}
  \item{nodata}{Values of the map that mean missing.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
A layer of points in random order, whose attribute \code{precision} is the standard error to expect.
Add the labels, and keep these columns.
  \item{id}{The order in which to label them.}
  \item{stratum, design_weight, design}{The design. A weight is the number of cells that a point stands for.}
  \item{mapped}{What the map says there.}
  \item{longitude, latitude}{Where it is, in WGS84.}
}
\seealso{
Once labelled, the points go to \code{\link{sr_assess}} or \code{\link{sr_verify}}, with no design
to state. \link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
points <- sr_design_sample(hill, n = 60)
points$height <- points$mapped + rnorm(60, mean = 1)
sr_assess(points, label = "height", map_raster = hill, compare = FALSE)$totals
}
}
