% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_applicability}
\alias{sr_applicability}
\title{Area of applicability}
\description{
Map the dissimilarity index, the area of applicability and the local point density. They show where
the target's features resemble the samples' (Meyer and Pebesma 2021).
}
\usage{
sr_applicability(train, target, importance = NULL, folds = NULL, ..., area = NULL,
  label = NULL, sample_predictors = NULL, sample_values = NULL, features = NULL,
  categorical = NULL, nodata = NULL, coords = NULL, crs = NULL, encoding = NULL,
  random_state = 0)
}
\arguments{
  \item{train}{Training samples. Give an \code{sf} object, a \code{SpatVector}, a data frame or a path.}
  \item{target}{What is to be mapped. It is predictor rasters, or points or a table with the same feature columns as
    the samples. Give a \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{importance}{Feature weights: a=2,b=1, or a two-column table. By default they are equal. A named vector will do
    too.}
  \item{folds}{Folds behind the threshold: a column, knndm, blocks or random. The threshold comes from distances
    between folds. By default each row is left out in turn with its repeats, which are rows of the
    same polygon or location, or with the same features. A fold label for each training row, or the
    result of \code{\link{sr_folds}}, will do too.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{area}{Area to cut the target to. It never cuts the samples. Give an \code{sf} object, a \code{SpatVector},
    a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{label}{Column that is not a feature.}
  \item{sample_predictors}{Rasters to read at the samples, where the target is another date or a scenario. Give a
    \code{SpatRaster} or paths.}
  \item{sample_values}{Values to use, where the samples' columns differ from the rasters. Choose from "columns", "rasters".}
  \item{features}{Features to use (default: all bands, or all shared columns). The label, coordinates, identifiers and
    dates are not taken unasked.}
  \item{categorical}{Features whose numbers are class codes. Text and factors are categorical already.}
  \item{nodata}{Values that mean missing: -9999 in every band and column, or NAME=0 in one. By name, give
    \code{c(depth = 0)}.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
The figures for each row of a point target, or for each sampled cell of a raster. Its class is
\code{sr_applicability}, which has methods for \code{print} and \code{plot}.
  \item{di}{The dissimilarity index, which is missing where a feature is.}
  \item{inside}{Whether each is inside the area of applicability.}
  \item{lpd}{The local point density: how many training rows lie within the threshold.}
  \item{layer}{The points or cells, with those three as \code{dissimilarity}, \code{applicability} and \code{lpd}.}
  \item{threshold, inside_share}{The largest dissimilarity that counts as inside, and the share of the target that is inside.}
  \item{train_di, folds}{The training rows' own dissimilarity across folds, and the kind of those folds.}
  \item{n_samples, n_dropped}{How many samples were used, and how many could not be.}
  \item{inputs}{Each column and band that was offered: its \code{name} and \code{source}, the \code{role} that it
    got, and the \code{reason}.}
  \item{notes}{Remarks on the input and the methods.}
}
\seealso{
\code{\link{sr_save}} writes whole maps for a raster target. \link{spatialrisk} describes the
results and the errors.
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
