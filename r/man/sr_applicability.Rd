\name{sr_applicability}
\alias{sr_applicability}
\title{Find the area of applicability}
\description{
Computes the dissimilarity index, the area of applicability and the local point density. For rasters the vectors are of sampled cells, and \code{sr_save} writes whole maps.
}
\usage{
sr_applicability(train, target, importance = NULL, folds = NULL, ...)
}
\arguments{
  \item{train}{The training samples. An \code{sf} object, a data frame or a path.}
  \item{target}{A \code{SpatRaster}, raster paths, or points or a data frame with the same feature columns.}
  \item{importance}{A named vector of feature weights.}
  \item{folds}{The result of \code{sr_folds}; for \code{sr_applicability} also a fold label for each row.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
}
\value{
A list with \code{print}, \code{plot} and \code{as.data.frame} methods. It holds \code{di}, \code{inside}, \code{lpd} and \code{threshold}.
}
\examples{
\dontrun{
sr_applicability(plots, predictors, folds = sr_folds(plots, predictors))
}
}
