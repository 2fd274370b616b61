\name{sr_suggest_samples}
\alias{sr_suggest_samples}
\title{Suggest where to sample next}
\description{
Finds the cells of the target whose labels would most reduce the uncertainty of the estimate. They are no
probability sample: for one, see \code{\link{sr_design_sample}}.
}
\usage{
sr_suggest_samples(assessment, n = 30, area = NULL, ...)
}
\arguments{
  \item{assessment}{The result of \code{\link{sr_assess}}, or the folder that it was saved in.}
  \item{n}{The number of places, up to 2,000.}
  \item{area}{Polygons that can be reached. By default, the whole target.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{crs}}{The CRS of \code{area}, if it has none: an EPSG code, a string, or the result of
    \code{sf::st_crs}.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
}
}
\value{
An \code{sf} object of points, the best first.
  \item{rank}{The order in which to visit them, from 1.}
  \item{variance_reduction}{The modelled share of the estimate's variance that is gone with that many labels.}
  \item{expected_error}{The error to expect there, in the metric's units.}
  \item{dissimilarity, applicability}{The dissimilarity index, and 1 inside the area of applicability.}
}
\seealso{
\code{\link{sr_assess}}, \code{\link{sr_applicability}}.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

a <- sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)
plot(sr_suggest_samples(a, n = 10)["rank"])
}
}
