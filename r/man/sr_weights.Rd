\name{sr_weights}
\alias{sr_weights}
\title{Weigh samples toward a target}
\description{
Gives each sample an importance weight, so that the samples' standardised features resemble the target's.
}
\usage{
sr_weights(samples, target = NULL, method = "kmm", ...)
}
\arguments{
  \item{samples}{Points or polygons: an \code{sf} object, a \code{SpatVector}, a data frame, or the path of a
    layer or table.}
  \item{target}{What is to be mapped: a \code{SpatRaster} or the paths of rasters, or points or a data frame
    with the same feature columns as the samples.}
  \item{method}{\code{"kmm"} (kernel mean matching), \code{"kmm-w"} (the same, in a projection that matters to
    the label), \code{"iw"} (a ratio of kernel densities), \code{"classifier"}, \code{"kliep"},
    \code{"rulsif"} or \code{"lhss"} (other estimates of the density ratio), or \code{"nw"} (no weighting).}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{label}}{The column that \code{"kmm-w"} projects for. It is never a feature.}
  \item{\code{pca}}{Weigh on this many principal components or, if below 1, on those that hold this share of
    the variance. By default, on the features themselves.}
  \item{\code{area}}{Polygons, or \code{c(xmin, ymin, xmax, ymax)}, that cut the target. They never cut the
    samples.}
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
  \item{\code{random_state}}{The seed, 0 by default. \code{set.seed} has no effect on the result.}
}
}
\value{
A list of class \code{sr_weights}. \code{print} gives a summary, \code{plot} draws the weights, and
\code{as.data.frame} gives \code{layer} without its geometry.
  \item{weights}{A weight for each sample, in order; \code{NA} for one that could not be used.}
  \item{layer}{The samples, with those in the column \code{weight}.}
  \item{method}{The method's name.}
  \item{ess}{The effective sample size of the weights.}
  \item{max_weight}{The largest weight.}
  \item{strength}{1, or less where the weights were shrunk toward equal because the samples are too few.}
  \item{mmd_before}{How far the samples' features are from the target's, as the maximum mean discrepancy.}
  \item{mmd_after}{The same, with the weights.}
  \item{converged}{Whether the solver converged.}
  \item{n_components, projection}{For \code{"kmm-w"}, the projection's dimension, and each feature's share of
    it.}
  \item{projection_dropped}{For \code{"kmm-w"}, whether all the features were kept, since no projection did
    clearly better.}
  \item{n_samples}{The number of samples that were used.}
  \item{n_dropped}{The number that could not be used.}
  \item{inputs}{A data frame of each column and band that was offered: its \code{name} and \code{source}, the
    \code{role} that it got, and the \code{reason}.}
  \item{notes}{Remarks on the input, and on any shrinking.}
  \item{summary}{The text that \code{print} shows.}
}
\seealso{
\code{\link{sr_adapt}} trains a built-in model with the weights. \code{\link{sr_estimate_risk}} applies them
to losses.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

w <- sr_weights(plots, predictors)
w
lm(carbon ~ height + slope, plots, weights = w$weights)
}
}
