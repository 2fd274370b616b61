\name{sr_select_models}
\alias{sr_select_models}
\title{Rank models for a target}
\description{
Ranks candidates by their estimated error over the target, on shared folds.
}
\usage{
sr_select_models(candidates, samples, target = NULL, label, ...)
}
\arguments{
  \item{candidates}{A named list of models, each as \code{model} in \code{\link{sr_assess}}.}
  \item{samples}{The samples. An \code{sf} object, a data frame or a path.}
  \item{target}{A \code{SpatRaster}, raster paths, or points or a data frame with the same feature columns.}
  \item{label}{The name of the column with the true value.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
}
\value{
A data frame, best first, with paired intervals for the differences and a \code{plot} method.
}
\examples{
\dontrun{
sr_select_models(list(ranger = "ranger", lm = "lm"), plots, predictors, "biomass")
}
}
