% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_split_by_region}
\alias{sr_split_by_region}
\title{Split into domains by region}
\description{
Split a layer into a source and a target, to test a method under a known shift. The source is the
points in a region.
}
\usage{
sr_split_by_region(points, area, ..., features = NULL, pca = NULL, coords = NULL,
  crs = NULL, encoding = NULL)
}
\arguments{
  \item{points}{Points. Give an \code{sf} object, a \code{SpatVector}, a data frame or a path.}
  \item{area}{By region: the source's polygons. Give an \code{sf} object, a \code{SpatVector}, a path or
    \code{c(xmin, ymin, xmax, ymax)}.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{features}{Columns to standardise for both sides.}
  \item{pca}{Principal components to keep, or their share of the variance. They replace the features, and are
    named pc1, pc2 and so on.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
}
\value{
The two sides. Its class is \code{sr_split}, which has methods for \code{print} and \code{plot}.
  \item{source, target}{Their layers.}
  \item{source_auc, target_auc}{Each side's LCF AUC, unless it has too few places. By clustering, it is the mean of its groups'.}
  \item{n_source, n_target, n_left_out}{The number of points on each side, and on neither.}
  \item{groups}{By clustering, a row for each group, with its \code{n}, \code{auc}, \code{pattern} and \code{side}.}
}
\seealso{
\code{\link{sr_lcf}} explains the score, and \code{\link{sr_assess}} takes the two sides.
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
trees <- data.frame(x = runif(400), y = runif(400))
plot(sr_split_by_region(trees, c(0, 0, 0.5, 1)))
}
}
