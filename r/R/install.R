# Installing the engine, and making reticulate start the Python that has it.

pythons <- ">=3.11,<3.13" # those for which every platform has wheels of every library

engine_folder <- function() {
  tools::R_user_dir("spatialrisk")
}

# The wheel that sr_install() kept, as a requirement; or NULL.
own_engine <- function() {
  wheel <- list.files(engine_folder(), "\\.whl$", full.names = TRUE)
  if (length(wheel)) {
    path <- sub("^/*", "/", normalizePath(wheel[1], winslash = "/"))
    paste0("spatialrisk @ file://", gsub("%3A", ":", gsub("%2F", "/", utils::URLencode(path, reserved = TRUE))))
  }
}

# Declared early, so that reticulate can make one environment for this package and any others.
.onLoad <- function(libname, pkgname) {
  if (!is.null(own_engine()) && !reticulate::py_available()) reticulate::py_require(own_engine(), python_version = pythons)
}

# `work`, with those of `variables` that the user has not set.
with_defaults <- function(variables, work) {
  unset <- variables[!nzchar(Sys.getenv(names(variables)))]
  if (length(unset)) {
    do.call(Sys.setenv, as.list(unset))
    on.exit(Sys.unsetenv(names(unset)))
  }
  work
}

# A Python that the user named still wins. One that reticulate would only come across, such as a project's
# .venv, does not.
start_python <- function() {
  if (!is.null(own_engine())) {
    return(with_defaults(c(RETICULATE_USE_MANAGED_VENV = "yes", UV_NO_BUILD = "1"), reticulate::py_config()))
  }
  if (reticulate::virtualenv_exists("r-spatialrisk")) with_defaults(c(RETICULATE_PYTHON_ENV = "r-spatialrisk"), reticulate::py_config())
}

# Many offices block the site from which reticulate downloads Python.
gets_python <- function() {
  identical(attempt(reticulate::uv_run_tool("hatchling", "--help", python_version = pythons, stdout = FALSE)), 0L)
}

install_in_virtualenv <- function(source) {
  message("reticulate cannot download a Python, so the engine is built on one of this computer's.")
  reticulate::virtualenv_install("r-spatialrisk", normalizePath(source), pip_options = c("--only-binary", ":all:"), python_version = pythons)
  unlink(list.files(engine_folder(), "\\.whl$", full.names = TRUE))
  message("The engine is ready. Restart R if it has already used Python.")
}

built_wheel <- function(source) {
  folder <- tempfile()
  before <- setwd(source)
  on.exit(setwd(before))
  reticulate::uv_run_tool("hatchling", c("build", "-t", "wheel", "-d", shQuote(folder)), python_version = pythons)
  wheel <- list.files(folder, "\\.whl$", full.names = TRUE)
  if (!length(wheel)) stop_with("The engine could not be packed; see the messages above.", "spatialrisk_engine_error")
  wheel
}

sr_install <- function(source = system.file("engine", package = "spatialrisk")) {
  is_wheel <- file.exists(source) && grepl("^spatialrisk-.*\\.whl$", basename(source))
  if (!is_wheel && !file.exists(file.path(source, "spatialrisk", "__init__.py"))) {
    stop_with("There is no engine there. As source=, give the spatialrisk source folder or a wheel file.", "spatialrisk_input_error")
  }
  if (!gets_python()) {
    return(install_in_virtualenv(source))
  }
  wheel <- if (is_wheel) source else built_wheel(source)
  earlier <- own_engine()
  dir.create(engine_folder(), recursive = TRUE, showWarnings = FALSE)
  kept <- file.path(engine_folder(), basename(wheel))
  if (!identical(normalizePath(wheel), normalizePath(kept, mustWork = FALSE)) && !file.copy(wheel, kept, overwrite = TRUE)) {
    stop_with(sprintf("Cannot write to %s; set R_USER_DATA_DIR to another folder.", engine_folder()), "spatialrisk_engine_error")
  }
  unlink(setdiff(list.files(engine_folder(), "\\.whl$", full.names = TRUE), kept))
  if (reticulate::py_available()) {
    return(invisible(message("Restart R to use the engine.")))
  }
  if (!is.null(earlier)) reticulate::py_require(earlier, action = "remove")
  reticulate::py_require(own_engine(), python_version = pythons)
  bridge("rbridge.calls")
  message("The engine is ready.")
}
