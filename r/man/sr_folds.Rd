\name{sr_folds}
\alias{sr_folds}
\alias{sr_rsample}
\title{Make spatial folds}
\description{
Deals samples into \code{"knndm"}, \code{"blocks"} or \code{"random"} folds.
}
\usage{
sr_folds(samples, target = NULL, method = "knndm", n_splits = 10, ...)
sr_rsample(folds, data = folds$layer)
}
\arguments{
  \item{samples}{The samples. An \code{sf} object, a data frame or a path.}
  \item{target}{A \code{SpatRaster}, raster paths, or points or a data frame with the same feature columns.}
  \item{method}{The method's name.}
  \item{n_splits}{The number of folds.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
  \item{folds}{The result of \code{sr_folds}; for \code{sr_applicability} also a fold label for each row.}
  \item{data}{The data to resample.}
}
\value{
A list with \code{print}, \code{plot} and \code{as.data.frame} methods. It holds \code{labels}, and \code{index} and \code{indexOut} for caret. \code{sr_rsample} returns an \code{rset}.
}
\examples{
\dontrun{
folds <- sr_folds(plots, predictors)
caret::trainControl("cv", index = folds$index, indexOut = folds$indexOut)
}
}
