\name{sr_save}
\alias{sr_save}
\alias{sr_load}
\title{Save and reopen results}
\description{
Writes an assessment's folder, with its maps and report, or another result's layer or table. \code{sr_load} reopens an assessment.
}
\usage{
sr_save(x, path, overwrite = FALSE, ...)
sr_load(path)
}
\arguments{
  \item{x}{A result.}
  \item{path}{A file or folder.}
  \item{overwrite}{Whether to replace an earlier output.}
  \item{...}{Other options of the Python function, by name, as listed in the manual's reference.}
}
\value{
\code{sr_save} returns the path, and \code{sr_load} the assessment.
}
\examples{
\dontrun{
sr_save(a, "results", maps = FALSE)
sr_load("results")
}
}
