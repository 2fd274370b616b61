\name{sr_split_by_clustering}
\alias{sr_split_by_clustering}
\alias{sr_split_by_time}
\alias{sr_split_by_region}
\title{Split a layer into two domains}
\description{
Cuts a labelled layer into a source and a target, to test a method under a known shift, and scores the
clustering of each. The source is the clustered groups, the earlier rows, or the points in a region.
}
\usage{
sr_split_by_clustering(points, by, ...)
sr_split_by_time(points, time, at, ...)
sr_split_by_region(points, area, ...)
}
\arguments{
  \item{points}{The points: an \code{sf} object, a \code{SpatVector}, a data frame, or the path of a layer or
    table.}
  \item{by}{The column of groups, such as species.}
  \item{time}{The column of dates or years.}
  \item{at}{The target's first date or year.}
  \item{area}{The source's region: polygons, or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{...}{Any of the options below, by name.}
}
\section{Options}{
\describe{
  \item{\code{features}}{Columns to standardise, for both sides together.}
  \item{\code{pca}}{Replace \code{features} by this many principal components or, if below 1, by those that
    hold this share of the variance. They are named \code{pc1}, \code{pc2} and so on.}
  \item{\code{coords}}{The names of a plain table's east and north columns, unless they have usual names such
    as x and y.}
  \item{\code{crs}}{The CRS of any input that has none: an EPSG code, a string, or the result of
    \code{sf::st_crs}.}
  \item{\code{encoding}}{The encoding of a table or Shapefile that does not state its own, such as
    \code{"cp1250"}.}
  \item{\code{threshold}}{By clustering only: the LCF AUC above which a group is clustered, 0.15 by default.}
  \item{\code{rule}}{By clustering only: with \code{"above"}, the default, every other group is the target.
    With \code{"paper"}, as in Serov et al., the source has an absolute AUC above the threshold, and the
    target an AUC from 0 to the threshold.}
  \item{\code{window}}{By clustering only: where points could have been, as polygons or \code{c(xmin, ymin,
    xmax, ymax)}. By default, each group's bounds.}
}
}
\value{
A list of class \code{sr_split}. \code{print} gives a summary, \code{plot} draws both sides, and
\code{as.data.frame} stacks them, with the column \code{side}.
  \item{source, target}{The two sides, as \code{sf} objects.}
  \item{source_auc, target_auc}{Each side's LCF AUC, or \code{NULL} if it has too few places. By clustering,
    the mean of its groups'.}
  \item{n_source, n_target, n_left_out}{The number of points on each side, and on neither.}
  \item{groups}{By clustering, a row for each group, with its \code{n}, \code{auc}, \code{pattern} and
    \code{side}.}
  \item{summary}{The text that \code{print} shows.}
}
\seealso{
\code{\link{sr_lcf}} explains the score. \code{\link{sr_assess}} takes the two sides.
}
\examples{
\donttest{
trees <- data.frame(x = runif(400), y = runif(400), kind = c("oak", "ash"), year = rep(2018:2021, each = 100))
oak <- trees$kind == "oak"
trees[oak, 1:2] <- round(trees[oak, 1:2]) + runif(400) / 50 # four tight clusters

sr_split_by_clustering(trees, "kind")$groups
sr_split_by_time(trees, "year", at = 2020)
plot(sr_split_by_region(trees, c(0, 0, 0.5, 1.1)))
}
}
