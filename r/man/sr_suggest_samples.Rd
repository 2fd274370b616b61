\name{sr_suggest_samples}
\alias{sr_suggest_samples}
\title{Suggest where to sample next}
\description{
Finds the places whose labels would most reduce the uncertainty of the estimate.
}
\usage{
sr_suggest_samples(assessment, n = 30, area = NULL, ...)
}
\arguments{
  \item{assessment}{The result of \code{sr_assess}, or its folder.}
  \item{n}{The number of places.}
  \item{area}{Polygons: for suggestions, what can be reached; for a split, the source's region.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
}
\value{
An \code{sf} object, best first.
}
\examples{
\dontrun{
sr_suggest_samples(a, n = 20)
}
}
