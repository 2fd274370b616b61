\name{sr_install}
\alias{sr_install}
\title{Install the Python engine}
\description{
Installs the engine into the virtual environment \code{r-spatialrisk}. To use another, set \code{RETICULATE_PYTHON}.
}
\usage{
sr_install(source)
}
\arguments{
  \item{source}{The spatialrisk source folder, or its wheel.}
}
\value{
Nothing.
}
\examples{
\dontrun{
sr_install("path/to/spatialrisk")
}
}
