% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_read_points}
\alias{sr_read_points}
\title{Read points or polygons}
\description{
Read a GeoPackage, Shapefile, GeoJSON, (Geo)Parquet, CSV or xlsx file, or the like. What had to be
decided in reading is given as warnings.
}
\usage{
sr_read_points(path, ..., coords = NULL, crs = NULL, encoding = NULL)
}
\arguments{
  \item{path}{The file, folder or zip. "file.gpkg|layername=plots" picks a layer or a sheet.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
}
\value{
The layer. In R it is a plain data frame if it has no coordinates.
}
\seealso{
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
plots <- tempfile(fileext = ".csv")
write.csv(data.frame(E = 500100, N = 5000200, carbon = 3.1), plots, row.names = FALSE)
sr_read_points(plots, coords = c("E", "N"), crs = 32632)
}
}
