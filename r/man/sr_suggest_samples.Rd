% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_suggest_samples}
\alias{sr_suggest_samples}
\title{Suggest new samples}
\description{
Suggest the places whose labels would most reduce the uncertainty of an estimate. They are no
probability sample.
}
\usage{
sr_suggest_samples(assessment, n = 30, area = NULL, ..., crs = NULL, encoding = NULL)
}
\arguments{
  \item{assessment}{Results folder from assess. The result itself will do too.}
  \item{n}{Number of places. It can be up to 2,000. The default is 30.}
  \item{area}{Area that can be reached. By default it is the whole target. Give an \code{sf} object, a
    \code{SpatVector}, a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
}
\value{
A layer of points, the best first.
  \item{rank}{The order in which to visit them, from 1.}
  \item{variance_reduction}{The modelled share of the estimate's variance that is gone with that many labels.}
  \item{expected_error}{The error to expect there, in the metric's units.}
  \item{dissimilarity, applicability}{The dissimilarity index, and 1 inside the area of applicability.}
}
\seealso{
\code{\link{sr_design_sample}} draws a probability sample. \link{spatialrisk} describes the results
and the errors.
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
