\name{sr_verify}
\alias{sr_verify}
\title{Check an estimate with a few labels}
\description{
Joins an estimate with the labels of a small probability sample. Where they contradict it, the labels win. This
is the only way to see that the relation between predictors and label has changed.
}
\usage{
sr_verify(assessment, checked, label, ...)
}
\arguments{
  \item{assessment}{The result of \code{\link{sr_assess}}, or the folder that it was saved in.}
  \item{checked}{The points from \code{\link{sr_design_sample}}, with their columns and the true values.}
  \item{label}{The column of true values.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{coords}}{A plain table's east and north columns, if they are not those of the sheet.}
  \item{\code{crs}}{The CRS of \code{checked}, if it has none.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
  \item{\code{nodata}}{Labels that mean "missing".}
}
}
\value{
An \code{sr_assessment}, as from \code{\link{sr_assess}}, with the joined estimate, its own verdict and updated
\code{totals}. Its maps are those of \code{assessment}.
  \item{table}{The rows \code{joined}, \code{design} (the labels alone) and \code{first}.}
  \item{checked}{The points, each with its \code{prediction} and \code{loss}, or the \code{cause} for leaving it
    out.}
  \item{diagnostics}{Its \code{contradicted} says whether the labels overturned the first estimate.}
}
\seealso{
\code{\link{sr_design_sample}}.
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
