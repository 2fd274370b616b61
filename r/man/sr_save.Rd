\name{sr_save}
\alias{sr_save}
\title{Save a result}
\description{
\code{sr_save} writes a result to disk, and \code{\link{sr_load}} reopens an assessment or a species' map.

\code{saveRDS} works too. After \code{readRDS}, those two kinds of result can predict, with any R model that they had.
They keep their own target if it has up to 5 million values. Other kinds keep their figures and tables.
}
\usage{
sr_save(x, path, overwrite = FALSE, maps = NULL, title = NULL, scenario = NULL)
}
\arguments{
  \item{x}{A result of one of the functions named under \sQuote{What is written}.}
  \item{path}{The file or folder.}
  \item{overwrite}{Whether to replace an earlier output. Your own files in a folder stay.}
  \item{maps}{For an assessment, whether to write the maps (by default it does), or the names of those to write.
    With over 30 classes, those with a band for each are written only if they are named.}
  \item{title}{The heading of a report.}
  \item{scenario}{For a species, the predictors of another date or climate, whose range is written too.}
}
\value{
\code{path}, invisibly.
}
\section{What is written}{
For \code{\link{sr_assess}}, a folder with \code{report.html}, \code{result.json}, \code{samples.gpkg} and the
maps \code{prediction.tif}, \code{expected_error.tif}, \code{dissimilarity.tif} and \code{applicability.tif}.
Amounts also get \code{low.tif} and \code{high.tif}, and classes \code{probability.tif}, \code{plausible.tif} and
\code{n_plausible.tif}, with any \code{model_probability.tif}. For a point target, the maps are columns of \code{target.gpkg}.

For \code{\link{sr_weights}} and \code{\link{sr_folds}}, the layer: GeoPackage, GeoJSON, Parquet or CSV, by
the path's extension.

For \code{\link{sr_adapt}}, a GeoTIFF, and for \code{\link{sr_applicability}}, a folder of three maps. For a
point target, each writes a layer.

For \code{\link{sr_lcf}}, its table as CSV.

For \code{\link{sr_split_by_clustering}} and the other splits, a folder with \code{source.gpkg},
\code{target.gpkg} and \code{split.json}.
}
\seealso{
\code{sf::write_sf} and \code{write.csv}, for the results of \code{\link{sr_suggest_samples}} and
\code{\link{sr_select_models}}.
}
\examples{
\donttest{
hill <- terra::rast(volcano, extent = terra::ext(0, 610, 0, 870), crs = "EPSG:2193")
predictors <- stats::setNames(c(hill, terra::terrain(hill, "slope")), c("height", "slope"))
cells <- na.omit(as.data.frame(predictors, xy = TRUE))
cells$carbon <- cells$height / 50 + sin(cells$x / 60)
plots <- sf::st_as_sf(cells[cells$x \%in\% c(105, 255, 405), ], coords = c("x", "y"), crs = 2193)

a <- sr_assess(plots, predictors, "carbon", model = "lm", compare = FALSE, max_refits = 4)
folder <- sr_save(a, tempfile())
list.files(folder)
sr_load(folder)$estimate
}
}
