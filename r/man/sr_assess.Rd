\name{sr_assess}
\alias{sr_assess}
\title{Estimate a map's real error}
\description{
Estimates the error, over the whole target, of a model fitted on all the samples, or of predictions made elsewhere (\code{predicted =}, \code{map_raster =}). Bad input raises a condition of class \code{spatialrisk_input_error}.
}
\usage{
sr_assess(samples, target = NULL, label, model = NULL, ...)
}
\arguments{
  \item{samples}{The samples. An \code{sf} object, a data frame or a path.}
  \item{target}{A \code{SpatRaster}, raster paths, or points or a data frame with the same feature columns.}
  \item{label}{The name of the column with the true value.}
  \item{model}{The name of one of the engine's models (\code{"forest"}, the default, \code{"boosting"}, \code{"linear"}, \code{"knn"}, \code{"mlp"}). In \code{sr_assess} also an R model: a fitted \code{ranger}, \code{caret}, \code{lm} or \code{glm} model, whose settings are repeated on each fold; the name \code{"ranger"} or \code{"lm"}; or \code{list(fit = function(x, y), predict = function(model, x))}.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
}
\value{
A list with \code{print}, \code{plot} and \code{as.data.frame} methods. It holds \code{estimate}, \code{interval}, \code{naive}, \code{verdict}, \code{reasons}, \code{table}, \code{weights} and \code{samples}.
}
\examples{
\dontrun{
a <- sr_assess(plots, predictors, "biomass", model = "ranger")
plot(a)
sr_save(a, "results")
}
}
