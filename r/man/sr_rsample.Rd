\name{sr_rsample}
\alias{sr_rsample}
\title{Turn spatial folds into resamples}
\description{
Makes resamples for tidymodels from the result of \code{\link{sr_folds}}, whose example shows its use.
}
\usage{
sr_rsample(folds, data = folds$layer)
}
\arguments{
  \item{folds}{The result of \code{sr_folds}.}
  \item{data}{The data to resample, with a row for each sample.}
}
\value{
An \code{rset}.
}
