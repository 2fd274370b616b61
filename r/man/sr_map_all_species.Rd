% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_map_all_species}
\alias{sr_map_all_species}
\title{Map many species}
\description{
Map each species of a file, with the rest as its target group, and count their ranges.
}
\usage{
sr_map_all_species(records, target, ..., species, model = NULL,
  threshold = "max_sss", area = NULL, features = NULL, categorical = NULL,
  nodata = NULL, level = 0.9, coords = NULL, crs = NULL, encoding = NULL,
  random_state = 0)
}
\arguments{
  \item{records}{Records of species that the same people collect. Points, or a download from GBIF or iNaturalist as
    it is. Give an \code{sf} object, a \code{SpatVector}, a data frame or a path.}
  \item{target}{What is to be mapped. It is predictor rasters, or points or a table with the same feature columns as
    the samples. Give a \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{species}{Column of the species' names.}
  \item{model}{Model (default: ensemble). Choose from "ensemble", "maxent", "forest", "boosting", "linear", "knn",
    "mlp". An R classifier will do too, as \link{sr_models} describes. It gets the classes 0 and 1.}
  \item{threshold}{Suitability from which a cell is in the range: max_sss, p10, minimum or a number. The default is
    "max_sss".}
  \item{area}{Area to cut the target to. The background is drawn within it, and records outside it are left out.
    Give an \code{sf} object, a \code{SpatVector}, a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{features}{Features to use (default: all bands, or all shared columns). The label, coordinates, identifiers and
    dates are not taken unasked.}
  \item{categorical}{Features whose numbers are class codes. Text and factors are categorical already.}
  \item{nodata}{Values that mean missing: -9999 in every band and column, or NAME=0 in one. By name, give
    \code{c(depth = 0)}.}
  \item{level}{Level of the intervals. The default is 0.9.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
A map for each species, by its name. One that fails does not stop the others. Its class is
\code{sr_species_set}, which has methods for \code{print} and \code{plot}.
  \item{table}{A row for each species, with its figures, or with the \code{error} that left it without a map.}
}
\seealso{
\code{\link{sr_map_species}} maps one. \link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

records <- sf::st_as_sf(cells[seq(1, nrow(cells), 41), ], coords = c("x", "y"), crs = 2193)
records$name <- ifelse(records$height > 140, "upland", "lowland")
found <- sr_map_all_species(records, predictors, species = "name")
terra::plot(predict(found)[["n_species"]])
}
}
