\name{sr_split_by_clustering}
\alias{sr_split_by_clustering}
\alias{sr_split_by_time}
\alias{sr_split_by_region}
\title{Split a layer into two domains}
\description{
Cuts a labelled layer into a source and a target, and scores the clustering of each.
}
\usage{
sr_split_by_clustering(points, by, ...)
sr_split_by_time(points, time, at, ...)
sr_split_by_region(points, area, ...)
}
\arguments{
  \item{points}{The points. An \code{sf} object, a data frame or a path; for \code{sr_lcf} also a matrix.}
  \item{by}{The column of groups.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
  \item{time}{The column of dates or years.}
  \item{at}{The target's first date or year.}
  \item{area}{Polygons: for suggestions, what can be reached; for a split, the source's region.}
}
\value{
A list with \code{print}, \code{plot} and \code{as.data.frame} methods. It holds \code{source}, \code{target}, \code{source_auc} and \code{target_auc}.
}
\examples{
\dontrun{
sr_split_by_time(plots, "year", 2020)
}
}
