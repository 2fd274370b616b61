\name{sr_weights}
\alias{sr_weights}
\alias{sr_adapt}
\alias{sr_estimate_risk}
\title{Weigh samples toward a target}
\description{
Gives importance weights, a model trained with them, or the weighted mean of given losses.
}
\usage{
sr_weights(samples, target = NULL, method = "kmm", ...)
sr_adapt(samples, target = NULL, label, model = "forest", ...)
sr_estimate_risk(losses, X, X_target, method = "kmm", ...)
}
\arguments{
  \item{samples}{The samples. An \code{sf} object, a data frame or a path.}
  \item{target}{A \code{SpatRaster}, raster paths, or points or a data frame with the same feature columns.}
  \item{method}{The method's name.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
  \item{label}{The name of the column with the true value.}
  \item{model}{The name of one of the engine's models (\code{"forest"}, the default, \code{"boosting"}, \code{"linear"}, \code{"knn"}, \code{"mlp"}). In \code{sr_assess} also an R model: a fitted \code{ranger}, \code{caret}, \code{lm} or \code{glm} model, whose settings are repeated on each fold; the name \code{"ranger"} or \code{"lm"}; or \code{list(fit = function(x, y), predict = function(model, x))}.}
  \item{losses}{A held-out loss for each row of \code{X}.}
  \item{X}{The samples' numeric features.}
  \item{X_target}{The target's features.}
}
\value{
A list with \code{print}, \code{plot} and \code{as.data.frame} methods. It holds \code{weights}, a \code{layer} of predictions, or \code{estimate} and \code{interval}.
}
\examples{
\dontrun{
sr_weights(plots, predictors)$weights
}
}
