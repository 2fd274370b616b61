\name{sr_read_points}
\alias{sr_read_points}
\alias{sr_read_stack}
\title{Read inputs as the engine does}
\description{
Reads a layer or table, or aligns rasters to the grid of the first.
}
\usage{
sr_read_points(path, ...)
sr_read_stack(paths, ...)
}
\arguments{
  \item{path}{A file or folder.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
  \item{paths}{Raster files.}
}
\value{
An \code{sf} object (a data frame, without coordinates), or a \code{SpatRaster}.
}
\examples{
\dontrun{
sr_read_points("plots.csv", coords = c("E", "N"), crs = 32632)
}
}
