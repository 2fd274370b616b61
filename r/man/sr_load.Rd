% Made from spatialrisk/declarations by `make generate`. Edit those, and not this file.
\name{sr_load}
\alias{sr_load}
\title{Open a saved result}
\description{
Open the folder of an assessment, or of one species. It can then map other targets, without the
first rasters. No code is run from the folder.
}
\usage{
sr_load(path, model = NULL)
}
\arguments{
  \item{path}{Results folder.}
  \item{model}{Your own model, if the result was made with one. It may be fitted or not, and is checked against
    stored predictions. A named model comes back by itself. An R model will do too.}
}
\value{
The result, with the fields of \code{\link{sr_assess}} or \code{\link{sr_map_species}}. Its class is
\code{sr_assessment}, which has methods for \code{print} and \code{plot}.
}
\seealso{
\code{\link{sr_save}} writes the folder. \link{spatialrisk} describes the results and the errors.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

a <- sr_assess(plots, predictors, "carbon", model = "linear", compare = FALSE, max_refits = 4)
sr_load(sr_save(a, tempfile(), maps = FALSE))$estimate
}
}
