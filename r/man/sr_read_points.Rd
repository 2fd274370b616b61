\name{sr_read_points}
\alias{sr_read_points}
\alias{sr_read_stack}
\title{Read inputs as the engine does}
\description{
\code{sr_read_points} reads points or polygons. \code{sr_read_stack} aligns rasters to the grid of the first,
and applies their scale and offset. The other functions do both for any path that they are given.
}
\usage{
sr_read_points(path, ...)
sr_read_stack(paths, ...)
}
\arguments{
  \item{path}{A GeoPackage, Shapefile, GeoJSON, (Geo)Parquet, CSV or xlsx file.
    \code{"file.gpkg|layername=plots"} picks a layer or sheet.}
  \item{paths}{GeoTIFF, VRT or NetCDF files.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{crs}}{The CRS of any input that has none: an EPSG code, a string, or the result of
    \code{sf::st_crs}.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
  \item{\code{coords}}{For \code{sr_read_points}, the names of a plain table's east and north columns, unless
    they have usual names such as x and y.}
  \item{\code{categorical}}{For \code{sr_read_stack}, the bands to align by nearest neighbour, as those of
    whole numbers are. Others are aligned bilinearly.}
}
}
\value{
\code{sr_read_points} returns an \code{sf} object, or a data frame if there are no coordinates.
\code{sr_read_stack} returns a \code{SpatRaster} in a temporary file, with a layer for each band.
}
\seealso{
\code{\link{sr_assess}}.
}
\examples{
\donttest{
plots <- tempfile(fileext = ".csv")
write.csv(data.frame(E = 500100, N = 5000200, carbon = 3.1), plots, row.names = FALSE)
sr_read_points(plots, coords = c("E", "N"), crs = 32632)

sr_read_stack(system.file("ex/elev.tif", package = "terra"))
}
}
