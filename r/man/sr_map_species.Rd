% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_map_species}
\alias{sr_map_species}
\title{Map a species}
\description{
Map a species' relative suitability from records of its presence, allow for where people looked, and
estimate the AUC that an independent survey would find.
}
\usage{
sr_map_species(presences, target, ..., target_group = NULL, species = NULL,
  effort = NULL, model = NULL, threshold = "max_sss", area = NULL, features = NULL,
  categorical = NULL, nodata = NULL, level = 0.9, coords = NULL, crs = NULL,
  encoding = NULL, random_state = 0)
}
\arguments{
  \item{presences}{Records of the species. Points, or a download from GBIF or iNaturalist as it is. Give an \code{sf}
    object, a \code{SpatVector}, a data frame or a path.}
  \item{target}{What is to be mapped. It is predictor rasters, or points or a table with the same feature columns as
    the samples. Give a \code{SpatRaster}, an \code{sf} object, a data frame or paths.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{target_group}{Records of other species that the same people collect. They show where people looked, and may hold
    this species too. Give an \code{sf} object, a \code{SpatVector}, a data frame or a path.}
  \item{species}{Column of the species' names. It is a column of the target group. A download's own is found without
    it.}
  \item{effort}{Raster of how much people looked, in place of a target group. Give a \code{SpatRaster} or paths.}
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
The species' map, with its figures. Its class is \code{sr_species}, which has methods for
\code{print} and \code{plot}.
  \item{estimate, interval}{The AUC that an independent survey of the target would find, and its ends.}
  \item{verdict, reasons}{How far to trust that estimate, and why.}
  \item{naive}{The AUC that the usual cross-validation claims: held-out records against random cells.}
  \item{held_out_auc}{The same against where people looked, from which the estimate follows.}
  \item{boyce}{The Boyce index of the held-out records, against where people looked.}
  \item{thresholds}{A row for each rule: its \code{threshold}, the \code{omission} of held-out records, and the
    \code{share} and \code{area_ha} of suitable ground, with their intervals.}
  \item{rule, threshold, omission}{Those of the range that is mapped.}
  \item{n_presences}{How many cells have a record that was used.}
  \item{outside_share}{The share of the target outside the area of applicability.}
  \item{layer}{Every record, with its \code{source}, its \code{species} and any \code{cause} for leaving it out.}
  \item{left_out}{Those causes, counted.}
  \item{inputs, notes}{Each band or column with its role; remarks on the input.}
}
\seealso{
\code{\link{sr_map_all_species}} maps many species, and \code{\link{sr_verify}} checks the range
with a survey. \link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

summit <- cells[cells$height > 160, c("x", "y")]
records <- sf::st_as_sf(summit[seq(1, nrow(summit), 15), ], coords = c("x", "y"), crs = 2193)
found <- sr_map_species(records, predictors)
found$thresholds
}
}
