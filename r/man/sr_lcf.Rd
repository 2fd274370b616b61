% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_lcf}
\alias{sr_lcf}
\title{Score clustering (LCF)}
\description{
Score how clustered points are: -1 is regular, 0 random, 1 tightly clustered. The score is the local
correlation function.
}
\usage{
sr_lcf(points, window = NULL, other = NULL, ..., by = NULL, simulations = 0,
  features = NULL, correction = NULL, r_max = NULL, coords = NULL, crs = NULL,
  encoding = NULL, random_state = 0)
}
\arguments{
  \item{points}{Points. A matrix with any number of columns will do too. Give an \code{sf} object, a
    \code{SpatVector}, a data frame or a path.}
  \item{window}{Window in which points could have been (default: their bounds). In any number of dimensions, it can
    be a box's lows and then its highs. Give an \code{sf} object, a \code{SpatVector}, a path or
    \code{c(xmin, ymin, xmax, ymax)}.}
  \item{other}{Second set of points, for the cross-type LCF. It is measured from the first points to these. Give an
    \code{sf} object, a \code{SpatVector}, a data frame or a path.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{by}{Column whose groups are scored apart.}
  \item{simulations}{Random patterns for an envelope (39 for 95\%). The default is 0.}
  \item{features}{Columns to score in place of the coordinates. They are standardised first.}
  \item{correction}{Edge correction. Choose from "isotropic", "translation". In two dimensions it is "isotropic" by
    default.}
  \item{r_max}{Largest distance. By default it is a quarter of the window's shortest side, or the radius that holds
    1,000 points if that is less. In a window of islands, it stops before the gaps between them.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
The curve and its score. With \code{by}, it holds only \code{table} and \code{groups}. Its class is
\code{sr_lcf}, which has methods for \code{print} and \code{plot}.
  \item{auc}{The LCF's mean from \code{r_max / 10} to \code{r_max}.}
  \item{pattern}{"clustered" if that is above 0.15, or if at some distance points have twice the neighbours that
    chance would give. It is "regular" below -0.15, and otherwise "close to random". An \code{auc}
    within \code{auc_envelope} counts as random; without simulations, one within ±7/n for n points.}
  \item{r, k, lcf}{The distances, and Ripley's K and the LCF at each.}
  \item{table}{Those three, with the envelope's \code{low} and \code{high}. With \code{by}, a row for each group,
    with its \code{n}, \code{auc} and \code{pattern}.}
  \item{groups}{With \code{by}, each group's figures.}
  \item{auc_envelope}{With \code{simulations}, the range of the random patterns' \code{auc}. Python has the range of their
    curves in \code{envelope}.}
  \item{n, correction, r_max, unit}{The number of points, the edge correction, the largest distance and its unit.}
}
\seealso{
\code{\link{sr_split_by_clustering}} splits groups by this score. \link{spatialrisk} describes the
results and the errors.
}
\examples{
\donttest{
points <- matrix(runif(600), ncol = 2)
curve <- sr_lcf(points, window = c(0, 0, 1, 1), simulations = 39)
curve$auc
plot(curve)
}
}
