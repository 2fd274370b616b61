\name{sr_install}
\alias{sr_install}
\title{Install the Python engine}
\description{
Installs the engine, which does the package's computing. Its wheel is kept in
\code{tools::R_user_dir("spatialrisk")} and declared with \code{reticulate::py_require}, so reticulate downloads
a Python and the libraries for it. Nothing is compiled. It is used even in a project that has a \code{.venv}. Where no Python can be
downloaded, it goes into the virtual environment \code{r-spatialrisk}, on a Python 3.11 or 3.12 of this computer's.

To use a Python that has the engine already, set the environment variable \code{RETICULATE_PYTHON} to its path
instead.
}
\usage{
sr_install(source = system.file("engine", package = "spatialrisk"))
}
\arguments{
  \item{source}{By default, the engine that this package carries. Or the path of the spatialrisk source folder,
    or of its wheel.}
}
\value{
Nothing of use: it is called to install the engine.
}
\seealso{
\code{\link{sr_assess}}, the place to start.
}
\examples{
\dontrun{
sr_install()
}
}
