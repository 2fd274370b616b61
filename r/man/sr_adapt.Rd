% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_adapt}
\alias{sr_adapt}
\title{Train for the target}
\description{
Train a model on samples weighted toward the target, and predict the target. Where the samples are
too few for the full weights or for a projection, it moves toward the unweighted model, and says so.
}
\usage{
sr_adapt(samples, target = NULL, label, model = "forest", ..., area = NULL,
  method = "kmm", task = NULL, pca = NULL, colours = NULL, threshold = NULL,
  sample_predictors = NULL, sample_values = NULL, features = NULL, categorical = NULL,
  nodata = NULL, coords = NULL, crs = NULL, encoding = NULL, random_state = 0)
}
\arguments{
  \item{samples}{Samples, as points, polygons or a table. Give an \code{sf} object, a \code{SpatVector}, a data frame
    or a path.}
  \item{target}{What is to be mapped. It is predictor rasters, or points or a table with the same feature columns as
    the samples. Give a \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{label}{Label, the column with the true value.}
  \item{model}{Model to fit. Choose from "forest", "boosting", "linear", "knn", "mlp". It gets the standardised
    features. The default is "forest". To train an R model, pass it the weights of
    \code{\link{sr_weights}}.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{area}{Area to cut the target to. It never cuts the samples. Give an \code{sf} object, a \code{SpatVector},
    a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{method}{Method. Choose from "auto", "nw", "iw", "classifier", "kmm", "kmm-w", "kliep", "rulsif", "lhss".
    Here "auto" is "kmm". "kmm" is kernel mean matching, and "kmm-w" is the same in a projection
    that matters to the label or the losses. "iw" is a ratio of kernel densities, "nw" is no
    weighting, and the rest are other estimates of the density ratio. The default is "kmm".}
  \item{task}{Task, where the label could mean either. Choose from "regression", "classification". A few distinct
    whole numbers can be classes or amounts.}
  \item{pca}{Principal components to keep, or their share of the variance. A weighting method then works on those
    in place of the features.}
  \item{colours}{Colours of the classes: forest=#117733,water=blue, or a two-column table. By default a finished map
    keeps its own. A named vector will do too.}
  \item{threshold}{For two classes, the probability from which the second is mapped. The classes are in sorted order,
    and the probability is the model's own. Without it, the map is the model's own choice of class.}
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
The trained model's predictions. Its class is \code{sr_adaptation}, which has methods for
\code{print} and \code{plot}.
  \item{layer}{A point target with its \code{prediction}, or a sample of a raster's cells.}
  \item{classes}{For classes, the code of each in a saved map.}
  \item{method}{The method's name.}
  \item{ess, max_weight}{The effective sample size of the weights, and the largest weight.}
  \item{mmd_before, mmd_after}{How far the samples' features are from the target's, as the maximum mean discrepancy, without the
    weights and with them.}
  \item{converged}{Whether the solver converged.}
  \item{strength}{1, or less where the weights were shrunk toward equal because the samples are too few.}
  \item{n_components, projection}{For "kmm-w", the projection's dimension, and each feature's share of it.}
  \item{projection_dropped}{For "kmm-w", whether all the features were kept, since no projection did clearly better.}
  \item{n_samples, n_dropped}{How many samples were used, and how many could not be.}
  \item{inputs}{Each column and band that was offered: its \code{name} and \code{source}, the \code{role} that it
    got, and the \code{reason}.}
  \item{notes}{Remarks on the input and the methods.}
}
\seealso{
\code{\link{sr_save}} writes the whole map. \link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

adapted <- sr_adapt(plots, predictors, "carbon", model = "linear")
map <- sr_save(adapted, tempfile(fileext = ".tif"))
terra::plot(terra::rast(map))
}
}
