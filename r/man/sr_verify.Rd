% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_verify}
\alias{sr_verify}
\title{Verify with a few labels}
\description{
Join an estimate with the labels of a probability sample, and see whether they contradict it. If
they do, the labels win. This is the only way to see that the relation between predictors and label
has changed.
}
\usage{
sr_verify(assessment, checked, label, ..., nodata = NULL, coords = NULL, crs = NULL,
  encoding = NULL)
}
\arguments{
  \item{assessment}{Results folder from assess. The result itself will do too.}
  \item{checked}{Probability sample, labelled. It is the points from \code{\link{sr_design_sample}}, with their
    columns and the true values. Give an \code{sf} object, a \code{SpatVector}, a data frame or a
    path.}
  \item{label}{Label, the column with the true value. Rows where it is blank are accounted for.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{nodata}{Labels that mean missing.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
}
\value{
An assessment, as from \code{\link{sr_assess}}, with the joined estimate, its own verdict and
updated totals. The errors, intervals and probabilities of its cells follow the labels too. Its
class is \code{sr_assessment}, which has methods for \code{print} and \code{plot}.
  \item{table}{The rows "joined", "design" (the labels alone) and "first".}
  \item{checked}{The points, each with its \code{prediction} and \code{loss}, or the \code{cause} for leaving it out.}
  \item{diagnostics}{Its \code{contradicted} says whether the labels overturned the first estimate.}
}
\seealso{
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
names(hill) <- "height"
carbon <- hill / 50 + sin(terra::init(hill, "x") / 60)
plots <- sf::st_as_sf(expand.grid(x = c(105, 255), y = seq(5, 865, 20)), coords = c("x", "y"), crs = 2193)
plots$carbon <- terra::extract(carbon, plots)[[2]]
a <- sr_assess(plots, hill, "carbon", model = "lm", compare = FALSE, max_refits = 4)

points <- sr_design_sample(a, n = 40)
points$carbon <- terra::extract(carbon, points)[[2]]
sr_verify(a, points, "carbon")
}
}
