% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_estimate_risk}
\alias{sr_estimate_risk}
\title{Estimate the mean loss over a target}
\description{
Weigh held-out losses that you computed yourself, so that their mean stands for the target. The
features are used as they are, so put them on one scale first.
}
\usage{
sr_estimate_risk(losses, X, X_target, method = "kmm", ..., metric = NULL,
  groups = NULL, pca = NULL, level = 0.9, random_state = 0)
}
\arguments{
  \item{losses}{A held-out loss for each row of \code{X}.}
  \item{X}{The samples' numeric features. Give a matrix or a data frame.}
  \item{X_target}{The same features in the target. Give a matrix or a data frame.}
  \item{method}{Method. Choose from "auto", "nw", "iw", "classifier", "kmm", "kmm-w", "kliep", "rulsif", "lhss".
    Here "auto" is "kmm". "kmm" is kernel mean matching, and "kmm-w" is the same in a projection
    that matters to the label or the losses. "iw" is a ratio of kernel densities, "nw" is no
    weighting, and the rest are other estimates of the density ratio. The default is "kmm".}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{metric}{What the losses are. "rmse" takes squared errors and reports the root. "accuracy" takes errors of 0
    or 1 and reports one minus their mean. By default the mean itself is reported.}
  \item{groups}{A label for each row. Rows that share one are not independent, which widens the interval.}
  \item{pca}{Principal components to keep, or their share of the variance. A weighting method then works on those
    in place of the features.}
  \item{level}{Level of the intervals. The default is 0.9.}
  \item{random_state}{Seed: the same one gives the same numbers. The default is 0. \code{set.seed} has no effect.}
}
\value{
The weighted figure. Its class is \code{sr_risk}, which has methods for \code{print} and
\code{plot}.
  \item{estimate, interval}{The figure, and its low and high ends. They allow for sampling noise only.}
  \item{naive}{The same figure without weights.}
  \item{weights}{A weight for each row of \code{X}.}
  \item{method}{The method's name.}
  \item{ess, max_weight}{The effective sample size of the weights, and the largest weight.}
  \item{mmd_before, mmd_after}{How far the samples' features are from the target's, as the maximum mean discrepancy, without the
    weights and with them.}
  \item{converged}{Whether the solver converged.}
}
\seealso{
\code{\link{sr_assess}} computes the losses too, and allows for spatial dependence.
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
X <- matrix(rnorm(400), ncol = 2)
squared_errors <- (X[, 1] + 1)^2
sr_estimate_risk(squared_errors, X, X + 0.5, metric = "rmse")
}
}
