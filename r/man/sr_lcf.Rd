\name{sr_lcf}
\alias{sr_lcf}
\title{Score clustering}
\description{
Computes the local correlation function (LCF): -1 for regular points, 0 for random ones and 1 for tight
clusters.
}
\usage{
sr_lcf(points, window = NULL, other = NULL, ...)
}
\arguments{
  \item{points}{The points: an \code{sf} object, a \code{SpatVector}, a data frame, or the path of a layer or
    table; or a matrix with any number of columns.}
  \item{window}{Where points could have been: polygons, or a box as its lows and then its highs, such as
    \code{c(xmin, ymin, xmax, ymax)}. By default, the points' bounds.}
  \item{other}{A second set of points, for the cross-type LCF from \code{points} to these.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{by}}{A column. Each of its groups is scored on its own.}
  \item{\code{features}}{Score these columns, standardised, in place of the coordinates.}
  \item{\code{correction}}{The edge correction: \code{"isotropic"} (the default in two dimensions) or
    \code{"translation"}.}
  \item{\code{r_max}}{The largest distance. By default a quarter of the window's shortest side, or the radius
    that holds 1,000 points if that is less.}
  \item{\code{simulations}}{How many random patterns make the envelope; 39 gives a pointwise 95\% one. None by
    default.}
  \item{\code{coords}}{The names of a plain table's east and north columns, unless they have usual names such
    as x and y.}
  \item{\code{crs}}{The CRS of any input that has none: an EPSG code, a string, or the result of
    \code{sf::st_crs}.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
  \item{\code{random_state}}{The seed, 0 by default. \code{set.seed} has no effect on the result.}
}
}
\value{
A list of class \code{sr_lcf}. \code{print} gives a summary, \code{plot} draws the curve, and
\code{as.data.frame} gives \code{table}. With \code{by}, it holds only \code{table}, \code{groups} and
\code{summary}.
  \item{auc}{The LCF's mean from \code{r_max / 10} to \code{r_max}.}
  \item{pattern}{\code{"clustered"} if that is above 0.15, \code{"regular"} if it is below -0.15, and
    otherwise, or within \code{auc_envelope}, \code{"close to random"}.}
  \item{r, k, lcf}{The distances, and Ripley's K and the LCF at each.}
  \item{table}{Those three as a data frame, with the envelope's \code{low} and \code{high}. With \code{by}, a
    row for each group, with its \code{n}, \code{auc} and \code{pattern}.}
  \item{groups}{With \code{by}, those rows as a list.}
  \item{auc_envelope}{With \code{simulations}, the range of the random patterns' \code{auc}.}
  \item{n, correction, r_max, unit}{The number of points, the edge correction, the largest distance and its
    unit.}
  \item{summary}{The text that \code{print} shows.}
}
\seealso{
\code{\link{sr_split_by_clustering}} splits groups by this score.
}
\examples{
\donttest{
points <- matrix(runif(600), ncol = 2)
curve <- sr_lcf(points, window = c(0, 0, 1, 1), simulations = 39)
curve$auc
plot(curve)
}
}
