% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_folds}
\alias{sr_folds}
\title{Make spatial folds}
\description{
Deal the samples into cross-validation folds.
}
\usage{
sr_folds(samples, target = NULL, method = "knndm", n_splits = 10, ..., area = NULL,
  block_size = NULL, group = NULL, coords = NULL, crs = NULL, encoding = NULL,
  random_state = 0)
}
\arguments{
  \item{samples}{Samples, as points, polygons or a table. Give an \code{sf} object, a \code{SpatVector}, a data frame
    or a path.}
  \item{target}{What is to be mapped. It is the rasters or points that kNNDM needs. Give a \code{SpatRaster}, an
    \code{sf} object, a data frame or paths.}
  \item{method}{Method. Choose from "knndm", "blocks", "random". "knndm" puts held-out samples as far from the
    training samples as the target is. "blocks" deals out square blocks, and "random" ignores
    location. The default is "knndm".}
  \item{n_splits}{Number of folds. The default is 10.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{area}{Area to cut the target to. Alone, it stands for the target. Give an \code{sf} object, a
    \code{SpatVector}, a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{block_size}{Side of a block, in the CRS's units (metres for degrees). By default it is the largest that gives
    each fold about three blocks.}
  \item{group}{Column of the unit that was measured repeatedly. A unit, such as a plot, stays in one fold.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
The folds. In R, \code{index} and \code{indexOut} hold each fold's training and test rows for
\code{caret::trainControl}, and \code{sr_rsample} makes resamples for tidymodels. Its class is
\code{sr_folds}, which has methods for \code{print} and \code{plot}.
  \item{labels}{Each sample's fold, from 1.}
  \item{layer}{The samples, with the column \code{fold}.}
  \item{method, n_samples, fold_sizes}{The method, and the number of samples in all and in each fold.}
  \item{wasserstein}{For kNNDM, how far the held-out distances are from the target's. Lower is better.}
}
\seealso{
\code{\link{sr_applicability}} takes these folds. \link{spatialrisk} describes the results and the
errors.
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
