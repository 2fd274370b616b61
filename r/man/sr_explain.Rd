\name{sr_explain}
\alias{sr_explain}
\title{Which predictors move the map}
\description{
Gives each predictor's importance over the target, and the map's response to it, for any model. \code{plot} draws
both, with a curve dashed beyond the samples.
}
\usage{
sr_explain(x)
}
\arguments{
  \item{x}{A result of \code{\link{sr_assess}}, \code{\link{sr_map_species}} or \code{\link{sr_load}}.}
}
\value{
A list of class \code{sr_explanation}.
  \item{importance}{How far the map moves when a predictor is shuffled among the target's cells, as shares that add up to 1.}
  \item{curves}{The map's mean (\code{response}) if a \code{predictor} had one \code{value} or \code{level} everywhere.
    \code{sampled} says whether the samples cover that value.}
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

plot(sr_explain(sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)))
}
}
