\name{sr_models}
\alias{sr_models}
\title{R models that can be assessed}
\description{
\code{\link{sr_assess}}, \code{\link{sr_select_models}} and \code{\link{sr_tune}} take R models as well as the
built-in ones.
}
\details{
A fitted model from \code{lm}, \code{glm}, \pkg{MASS}, \pkg{mgcv}, \pkg{ranger}, \pkg{randomForest} or
\pkg{caret} is refitted by repeating its call, with its weights, offset and settings. A \pkg{parsnip} model or
a workflow, fitted or not, is refitted from its specification. The features are by default those that it uses.

If the refit on all samples differs from your fit by more than its own randomness, it is refused. A response
that is the label's \code{log}, \code{log1p}, \code{log10}, \code{log2} or \code{sqrt} is turned back, with no
correction for bias.

You can also give the name \code{"ranger"}, \code{"lm"} or \code{"caret"}; or \code{list(fit = function(x, y),
predict = function(model, x))}, where \code{x} is a data frame and \code{predict} gives values, classes, or a
column of probabilities for each class. For \code{case_weights}, \code{fit} needs an argument \code{weights}.
}
