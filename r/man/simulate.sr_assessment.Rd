\name{simulate.sr_assessment}
\alias{simulate.sr_assessment}
\title{Plausible true maps}
\description{
Draws maps in which neighbours err together as they do in the real one. Work out any figure on each of them,
and its spread is that figure's uncertainty.
}
\usage{
\method{simulate}{sr_assessment}(object, nsim = 100, seed = 0, newdata = NULL, ...)
}
\arguments{
  \item{object}{A result of \code{\link{sr_assess}} or \code{\link{sr_verify}}, or of \code{\link{sr_load}} if its
    maps were saved.}
  \item{nsim}{The number of maps, up to 10,000.}
  \item{seed}{The seed. \code{set.seed} has no effect.}
  \item{newdata}{As for \code{\link{predict.sr_assessment}}. By default, the target that was assessed.}
  \item{...}{Not used.}
}
\value{
For rasters, a \code{SpatRaster} in a temporary file, with a layer for each map. A class is its code, as in
\code{object$diagnostics$class_codes}. For points, an \code{sf} object or a data frame with the target's rows
in their order, and a column for each map.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

a <- sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)
draws <- simulate(a, nsim = 50)
rich_share <- terra::global(draws > 3, "mean", na.rm = TRUE)$mean
quantile(rich_share, c(0.05, 0.95))
}
}
