\name{sr_folds}
\alias{sr_folds}
\alias{sr_rsample}
\title{Make spatial folds}
\description{
\code{sr_folds} deals samples into cross-validation folds, ready for caret. \code{sr_rsample} turns those into
resamples for tidymodels.
}
\usage{
sr_folds(samples, target = NULL, method = "knndm", n_splits = 10, ...)
sr_rsample(folds, data = folds$layer)
}
\arguments{
  \item{samples}{Points or polygons: an \code{sf} object, a \code{SpatVector}, a data frame, or the path of a
    layer or table.}
  \item{target}{For \code{"knndm"}, the rasters or points to be mapped.}
  \item{method}{\code{"knndm"} puts held-out samples as far from the training samples as the target is.
    \code{"blocks"} deals out square blocks, and \code{"random"} ignores location.}
  \item{n_splits}{The number of folds.}
  \item{...}{Any of the options below, by name.}
  \item{folds}{The result of \code{sr_folds}.}
  \item{data}{The data to resample, with a row for each sample.}
}
\section{Options}{
\describe{
  \item{\code{block_size}}{For \code{"blocks"}, a block's side, in the CRS's units (metres, if those are
    degrees). By default, the largest that gives each fold about three blocks.}
  \item{\code{group}}{A column whose groups each stay in one fold.}
  \item{\code{area}}{Polygons, or \code{c(xmin, ymin, xmax, ymax)}, that cut the target or stand for it.}
  \item{\code{coords}}{The names of a plain table's east and north columns, unless they have usual names such
    as x and y.}
  \item{\code{crs}}{The CRS of any input that has none: an EPSG code, a string, or the result of
    \code{sf::st_crs}.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
  \item{\code{random_state}}{The seed, 0 by default. \code{set.seed} has no effect on the result.}
}
}
\value{
\code{sr_rsample} returns an \code{rset}. \code{sr_folds} returns a list of class \code{sr_folds}:
\code{print} gives a summary, \code{plot} draws the folds, and \code{as.data.frame} gives \code{layer} without
its geometry.
  \item{labels}{Each sample's fold, from 1.}
  \item{index, indexOut}{Each fold's training rows and test rows, for \code{caret::trainControl}.}
  \item{layer}{The samples, with the column \code{fold}.}
  \item{method, n_samples, fold_sizes}{The method, and the number of samples in all and in each fold.}
  \item{wasserstein}{For \code{"knndm"}, how far the held-out distances are from the target's. Lower is
    better.}
  \item{summary}{The text that \code{print} shows.}
}
\seealso{
\code{\link{sr_applicability}} takes these folds.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

folds <- sr_folds(plots, predictors, n_splits = 5)
plot(folds)
if (requireNamespace("caret", quietly = TRUE)) {
  control <- caret::trainControl("cv", index = folds$index, indexOut = folds$indexOut)
}
if (requireNamespace("rsample", quietly = TRUE)) sr_rsample(folds)
}
}
