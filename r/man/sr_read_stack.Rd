% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_read_stack}
\alias{sr_read_stack}
\title{Read rasters}
\description{
Align rasters to the grid of the first, and apply their scale and offset.
}
\usage{
sr_read_stack(paths, ..., categorical = NULL, crs = NULL)
}
\arguments{
  \item{paths}{Rasters that GDAL opens. Tiles of one image are joined. Give the tiles of several variables as a
    list or a pattern for each. Give a \code{SpatRaster} or paths.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{categorical}{Bands to align by nearest neighbour, as those of whole numbers are. The others are aligned
    bilinearly.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
}
\value{
A lazy xarray Dataset, or in R a \code{SpatRaster} in a temporary file, with a layer for each band.
}
\seealso{
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
sr_read_stack(system.file("ex/elev.tif", package = "terra"))
}
}
