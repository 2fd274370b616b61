\name{spatialrisk-package}
\alias{spatialrisk-package}
\alias{spatialrisk}
\docType{package}
\title{The real error of a map}
\description{
Start with \code{\link{sr_install}}, and then \code{\link{sr_assess}}.
}
\section{Results}{
Most results are lists. \code{print} shows the text in their element \code{summary}, \code{plot} draws them, and
\code{\link{sr_save}} writes them to disk. \code{as.data.frame} gives their \code{table}, or their \code{layer}
without its geometry. It stacks the two sides of a split, with the column \code{side}. Layers are \code{sf}
objects.

An assessment and a species' map have these methods too:
\describe{
  \item{\code{summary}}{The answer with its verdict, and every figure with its interval.}
  \item{\code{tidy}, \code{glance}}{With broom or generics loaded: a row for each figure, and one row for the result.}
  \item{\code{confint}}{The interval of the estimate, or of the terms of \code{tidy} that \code{parm} names. Its
    \code{level} is that of the result.}
  \item{\code{autoplot}}{With ggplot2 loaded: what \code{plot} draws, as a ggplot.}
}
An assessment's \code{model} is the one fitted on all samples. An R model is R's own object, and a named one has a
\code{predict} method.
}
\section{Errors}{
In every function of the package, bad input raises a condition of class \code{spatialrisk_input_error}, a
missing engine \code{spatialrisk_engine_error}, and any other failure of the engine
\code{spatialrisk_python_error}. All inherit from \code{spatialrisk_error}.
}
