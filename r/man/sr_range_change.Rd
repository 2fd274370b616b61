\name{sr_range_change}
\alias{sr_range_change}
\alias{predict.sr_species}
\alias{predict.sr_species_set}
\title{A species in another place or climate}
\description{
\code{predict} gives a species' maps, and \code{sr_range_change} how much of its range a scenario keeps, gains and loses.
}
\usage{
sr_range_change(x, target)

\method{predict}{sr_species}(object, newdata = NULL, ..., map_raster = NULL,
  area = NULL, coords = NULL, crs = NULL, encoding = NULL)

\method{predict}{sr_species_set}(object, newdata = NULL, ..., map_raster = NULL,
  area = NULL, coords = NULL, crs = NULL, encoding = NULL)
}
\arguments{
  \item{x, object}{A result of \code{\link{sr_map_species}}. For \code{predict}, also one of \code{\link{sr_map_all_species}}.}
  \item{target}{The same predictors for another date or climate, on the same ground.}
  \item{newdata}{Rasters or points with the same predictors. By default, the target that was mapped.}
  \item{area, coords, crs, encoding}{As for \code{\link{predict.sr_assessment}}.}
  \item{map_raster}{Not used for a species.}
  \item{...}{For one species, \code{area}, \code{coords} and \code{crs}.}
}
\value{
\code{sr_range_change} gives a data frame with the rows kept, gained and lost. Each has its \code{share} and \code{area_ha}, with their
intervals, and the \code{outside_share} and \code{outside_ha} that lie outside the area of applicability.

\code{predict} gives a \code{SpatRaster}, or the rows of \code{newdata}, with \code{suitability}, \code{low}, \code{high},
\code{in_range}, \code{dissimilarity} and \code{applicability}. For many species it has \code{n_species}, and each one's suitability and range.
}
\examples{
\donttest{
height <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
names(height) <- "height"
cells <- as.data.frame(height, xy = TRUE)
summit <- cells[cells$height > 160, c("x", "y")]
found <- sr_map_species(sf::st_as_sf(summit[seq(1, nrow(summit), 15), ], coords = 1:2, crs = 2193), height)
sr_range_change(found, height - 10)
}
}
