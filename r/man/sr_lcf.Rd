\name{sr_lcf}
\alias{sr_lcf}
\title{Score clustering}
\description{
Computes the local correlation function: -1 for regular points, 0 for random ones and 1 for tight clusters.
}
\usage{
sr_lcf(points, window = NULL, other = NULL, ...)
}
\arguments{
  \item{points}{The points. An \code{sf} object, a data frame or a path; for \code{sr_lcf} also a matrix.}
  \item{window}{Polygons in which points could have been; by default their bounds.}
  \item{other}{A second set of points, for the cross-type LCF.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
}
\value{
A list with \code{print}, \code{plot} and \code{as.data.frame} methods. It holds \code{r}, \code{k}, \code{lcf} and \code{auc}.
}
\examples{
\dontrun{
plot(sr_lcf(plots, simulations = 39))
}
}
