% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_split_by_clustering}
\alias{sr_split_by_clustering}
\title{Split into domains by clustering}
\description{
Split a layer into a source and a target, to test a method under a known shift. The source is the
clustered groups.
}
\usage{
sr_split_by_clustering(points, by, ..., threshold = 0.15, rule = "above",
  window = NULL, features = NULL, pca = NULL, coords = NULL, crs = NULL, encoding = NULL)
}
\arguments{
  \item{points}{Points. Give an \code{sf} object, a \code{SpatVector}, a data frame or a path.}
  \item{by}{By clustering: the column of groups.}
  \item{...}{Not used. The arguments that follow must be given by their full names.}
  \item{threshold}{By clustering: the AUC above which a group is source. The default is 0.15.}
  \item{rule}{By clustering: the rule. Choose from "above", "paper". With "above", every other group is the
    target. With "paper", as in Serov et al., the source has an absolute AUC above the threshold,
    and the target has an AUC from 0 to the threshold. The default is "above".}
  \item{window}{Window in which points could have been (default: their bounds). By default each group has its own.
    Give an \code{sf} object, a \code{SpatVector}, a path or \code{c(xmin, ymin, xmax, ymax)}.}
  \item{features}{Columns to standardise for both sides.}
  \item{pca}{Principal components to keep, or their share of the variance. They replace the features, and are
    named pc1, pc2 and so on.}
  \item{coords}{Coordinate columns of a plain table: east, then north. Usual names, such as x and y, are found
    without it.}
  \item{crs}{CRS of any input that has none. Give an EPSG code, a string or the result of \code{sf::st_crs}.}
  \item{encoding}{Encoding of a table or Shapefile that does not state its own, such as cp1250.}
}
\value{
The two sides. Its class is \code{sr_split}, which has methods for \code{print} and \code{plot}.
  \item{source, target}{Their layers.}
  \item{source_auc, target_auc}{Each side's LCF AUC, unless it has too few places. By clustering, it is the mean of its groups'.}
  \item{n_source, n_target, n_left_out}{The number of points on each side, and on neither.}
  \item{groups}{By clustering, a row for each group, with its \code{n}, \code{auc}, \code{pattern} and \code{side}.}
}
\seealso{
\code{\link{sr_lcf}} explains the score, and \code{\link{sr_assess}} takes the two sides.
\link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
trees <- data.frame(x = runif(400), y = runif(400), kind = c("oak", "ash"))
oak <- trees$kind == "oak"
trees[oak, 1:2] <- round(trees[oak, 1:2]) + runif(400) / 50 # four tight clusters
sr_split_by_clustering(trees, "kind")$groups
}
}
