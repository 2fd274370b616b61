\name{sr_applicability}
\alias{sr_applicability}
\title{Find the area of applicability}
\description{
Finds where the target's features resemble the training samples': the dissimilarity index, the area of
applicability (Meyer and Pebesma 2021) and the local point density.
}
\usage{
sr_applicability(train, target, importance = NULL, folds = NULL, ...)
}
\arguments{
  \item{train}{The training samples: an \code{sf} object, a \code{SpatVector}, a data frame, or the path of a
    layer or table.}
  \item{target}{What is to be mapped: a \code{SpatRaster} or the paths of rasters, or points or a data frame
    with the same feature columns as the samples.}
  \item{importance}{A named vector of the features' weights. By default they are equal.}
  \item{folds}{The result of \code{\link{sr_folds}}, a fold label for each training row, the name of a column
    of them, or \code{"knndm"}, \code{"blocks"} or \code{"random"}. The threshold comes from distances between
    folds. By default each row is left out in turn, with its repeats.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{label}}{A column that must not be taken for a feature.}
  \item{\code{sample_predictors}}{Rasters to read at the samples, where the target is another date or a
    scenario.}
  \item{\code{sample_values}}{\code{"columns"} or \code{"rasters"}: which to use where the samples' columns
    and the rasters differ.}
  \item{\code{features}}{The names of the columns or raster layers to use. By default every raster layer, or
    every column that both sides have except the label, coordinates, identifiers and dates.}
  \item{\code{categorical}}{The names of features whose numbers are class codes. Text and factors are
    categorical already.}
  \item{\code{area}}{Polygons, or \code{c(xmin, ymin, xmax, ymax)}, that cut the target. They never cut the
    samples.}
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
A list of class \code{sr_applicability}. \code{print} gives a summary, \code{plot} draws the dissimilarity,
and \code{as.data.frame} gives \code{layer} without its geometry. The vectors have an element for each row of
a point target, or each sampled cell of a raster.
  \item{di}{The dissimilarity index; missing where a feature is.}
  \item{inside}{Whether each is inside the area of applicability.}
  \item{lpd}{The local point density: how many training rows lie within the threshold.}
  \item{layer}{The points or cells, with those three as \code{dissimilarity}, \code{applicability} and
    \code{lpd}.}
  \item{threshold}{The largest dissimilarity that counts as inside.}
  \item{inside_share}{The share of the target that is inside.}
  \item{train_di}{The training rows' own dissimilarity, across folds.}
  \item{folds}{The kind of folds.}
  \item{n_samples}{The number of samples that were used.}
  \item{n_dropped}{The number that could not be used.}
  \item{inputs}{A data frame of each column and band that was offered: its \code{name} and \code{source}, the
    \code{role} that it got, and the \code{reason}.}
  \item{notes}{Remarks on the input.}
  \item{summary}{The text that \code{print} shows.}
}
\seealso{
\code{\link{sr_save}} writes whole maps for a raster target.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

found <- sr_applicability(plots, predictors, importance = c(height = 2, slope = 1))
found$inside_share
plot(found)
}
}
