# Tables as plain vectors, which reticulate and rpy2 both carry unchanged, and rasters as files.
# spatialrisk/rbridge/wire.py is the other end, and describes the format.

# The zone in which R shows these times.
time_zone <- function(times) {
  zones <- c(attr(times, "tzone")[1], Sys.getenv("TZ"))
  if (any(nzchar(zones))) zones[nzchar(zones)][1] else stats::na.omit(c(suppressWarnings(Sys.timezone()), "UTC"))[1]
}

pack_column <- function(column) {
  if (inherits(column, "sfc")) {
    hex <- as.character(sf::st_as_binary(column, hex = TRUE))
    return(c(list(kind = "geometry"), pack_column(hex)[-1]))
  }
  if (is.character(column) || is.factor(column)) {
    coded <- if (is.factor(column)) column else factor(column, unique(column[!is.na(column)]))
    kind <- if (is.factor(column)) "factor" else "text"
    return(list(kind = kind, values = as.double(coded), levels = enc2utf8(levels(coded))))
  }
  if (inherits(column, "Date")) {
    return(list(kind = "date", values = as.double(column), levels = NULL))
  }
  if (inherits(column, "POSIXt")) {
    return(list(kind = "time", values = as.double(as.POSIXct(column)), levels = time_zone(column)))
  }
  if (!is.atomic(column) || NCOL(column) > 1) {
    stop("A column holds lists or a matrix; drop it or spread it over plain columns.", call. = FALSE)
  }
  kind <- if (is.logical(column)) "logical" else if (is.integer(column)) "integer" else "number"
  list(kind = kind, values = as.double(column), levels = NULL)
}

pack_table <- function(table) {
  if (inherits(table, "SpatVector")) table <- sf::st_as_sf(table)
  if (inherits(table, "sfc")) table <- sf::st_sf(geometry = table)
  columns <- unname(lapply(as.list(table), pack_column))
  crs <- if (inherits(table, "sf")) sf::st_crs(table)$wkt else NA
  list(
    names = as.list(enc2utf8(names(table))),
    kinds = lapply(columns, `[[`, "kind"),
    values = lapply(columns, function(column) as.array(column$values)),
    levels = lapply(columns, function(column) as.list(column$levels)),
    crs = if (is.na(crs)) "" else crs
  )
}

unpack_column <- function(kind, values, levels) {
  values <- as.double(values)
  values[is.nan(values)] <- NA
  levels <- as.character(unlist(levels))
  switch(kind,
    geometry = {
      hex <- levels[values]
      hex[is.na(hex)] <- "010700000000000000" # an empty collection
      sf::st_as_sfc(structure(as.list(hex), class = "WKB"))
    },
    text = levels[values],
    factor = factor(levels[values], levels),
    date = as.Date(values, origin = "1970-01-01"),
    time = as.POSIXct(values, origin = "1970-01-01", tz = levels),
    logical = as.logical(values),
    integer = as.integer(values),
    values
  )
}

unpack_table <- function(wire) {
  columns <- Map(unpack_column, wire$kinds, wire$values, wire$levels)
  table <- list2DF(stats::setNames(columns, unlist(wire$names)))
  if (!"geometry" %in% wire$kinds) {
    return(table)
  }
  sf::st_set_crs(sf::st_as_sf(table), if (nzchar(wire$crs)) sf::st_crs(wire$crs) else NA)
}

# The names of a raster's classes, as tags beside its file. terra's own would not take every code.
write_levels <- function(levels, file) {
  escaped <- function(text) gsub("<", "&lt;", gsub("&", "&amp;", enc2utf8(as.character(text)), fixed = TRUE), fixed = TRUE)
  bands <- vapply(which(vapply(levels, is.data.frame, NA)), function(band) {
    known <- stats::na.omit(levels[[band]])
    tags <- sprintf('<MDI key="class_%.0f">%s</MDI>', as.numeric(known[[1]]), escaped(known[[2]]))
    sprintf('<PAMRasterBand band="%d"><Metadata>%s</Metadata></PAMRasterBand>', band, paste(tags, collapse = ""))
  }, "")
  if (length(bands)) writeLines(c("<PAMDataset>", bands, "</PAMDataset>"), paste0(file, ".aux.xml"), useBytes = TRUE)
}

# The raster's own file, if it is exactly that file; otherwise a copy, which terra writes in chunks.
raster_file <- function(raster) {
  describe <- function(x) {
    list(names(x), as.vector(terra::ext(x)), terra::crs(x), terra::NAflag(x), terra::scoff(x), terra::sources(x, bands = TRUE), terra::levels(x))
  }
  file <- terra::sources(raster)
  if (length(file) == 1 && file.exists(file) && identical(describe(raster), describe(terra::rast(file)))) {
    if (all(sprintf("Description = %s", names(raster)) %in% trimws(terra::describe(file)))) {
      return(file)
    }
  }
  copy <- tempfile(fileext = ".tif")
  titles <- names(raster)
  levels <- terra::levels(raster)
  if (any(terra::is.factor(raster))) levels(raster) <- NULL
  whole <- all(terra::is.int(raster))
  datatype <- if (whole) "INT4S" else "FLT8S"
  if (terra::nlyr(raster) == 1 && terra::has.colors(raster)) {
    # terra writes a colour table only with bytes, and would force larger codes into them.
    if (all(terra::unique(raster)[[1]] %in% 0:254)) datatype <- "INT1U" else terra::coltab(raster) <- NULL
  }
  terra::writeRaster(raster, copy, names = titles, datatype = datatype)
  write_levels(levels, copy)
  copy
}
