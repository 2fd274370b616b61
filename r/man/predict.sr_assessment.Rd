\name{predict.sr_assessment}
\alias{predict.sr_assessment}
\alias{plot.sr_assessment}
\title{Maps from an assessment}
\description{
\code{predict} gives each cell's prediction, expected error and applicability, with an interval for an amount or
the plausible classes. Their coverage is measured, not guaranteed. \code{plot} draws one of those maps.
}
\usage{
\method{predict}{sr_assessment}(object, newdata = NULL, ..., map_raster = NULL,
  area = NULL, coords = NULL, crs = NULL, encoding = NULL)
\method{plot}{sr_assessment}(x, name = NULL, ...)
}
\arguments{
  \item{object, x}{A result of \code{\link{sr_assess}} or \code{\link{sr_load}}.}
  \item{newdata}{A \code{SpatRaster}, points or a data frame with the same features. By default, the target
    that was assessed. One that is unlike it gives a warning.}
  \item{name}{The layer to draw, such as \code{"expected_error"}. Without it, each method's estimate and
    interval are drawn.}
  \item{...}{For \code{plot}, graphical parameters.}
  \item{map_raster}{Where a finished map was assessed, another that was made in the same way.}
  \item{area}{Polygons, or \code{c(xmin, ymin, xmax, ymax)}, that cut the target.}
  \item{coords, crs}{A plain table's east and north columns, and the CRS of a target that has none. By default,
    as for \code{\link{sr_assess}}.}
  \item{encoding}{The encoding of a table or Shapefile that does not state its own, such as \code{"cp1250"}.}
}
\value{
For rasters, a \code{SpatRaster} in a temporary file. For points, an \code{sf} object with the target's own rows,
or a data frame if it has no coordinates. The layers or columns are:
  \item{prediction, expected_error}{The map, and the error to expect in the metric's units.}
  \item{dissimilarity, applicability}{The dissimilarity index, and 1 inside the area of applicability.}
  \item{low, high}{For amounts, the ends of the interval at the assessment's \code{level}.}
  \item{adjusted}{For amounts, the true value to expect: the prediction, corrected by what the samples show of its errors.}
  \item{probability_CLASS}{For each class, its probability, calibrated for the target.}
  \item{model_probability_CLASS}{The model's own probability, if it has any.}
  \item{plausible_CLASS, n_plausible}{1 if the class is in the set that holds the true one at \code{level}, and
    that set's size.}
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

a <- sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)
maps <- predict(a)
terra::plot(maps$high - maps$low)
plot(a, "expected_error")
}
}
