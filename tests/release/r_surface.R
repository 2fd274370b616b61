# Print what the R package in the given folder offers, a line each.
folder <- commandArgs(TRUE)[1]
package <- new.env()
for (file in list.files(file.path(folder, "R"), full.names = TRUE)) sys.source(file, package)
namespace <- parseNamespaceFile(basename(folder), dirname(folder))

for (name in c(namespace$exports, ls(package, pattern = namespace$exportPatterns))) {
  defaults <- vapply(formals(package[[name]]), deparse1, "")
  arguments <- names(defaults)
  cat(sprintf("offers %s requires (%s)\n", name, toString(setdiff(arguments[defaults == ""], "..."))))
  places <- ifelse(seq_along(arguments) > match("...", arguments, length(arguments)), "by name", paste("at", seq_along(arguments)))
  cat(sprintf("offers %s takes %s %s%s\n", name, arguments, places, ifelse(defaults == "", "", paste(" =", defaults))), sep = "")
}
cat(sprintf("offers %s for %s\n", namespace$S3methods[, 1], namespace$S3methods[, 2]), sep = "")
