"""The kinds of value that an option can take, and the forms that each has in Python and in R."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Kind:
    widget: str  # what a dialog asks for; the parser derives a flag's type from it
    python: str = ""
    r: str = ""
    whole: bool = False  # R passes 5 as a double, which must become an integer


TEXT = Kind("text")
NUMBER = Kind("number")
INTEGER = Kind("integer", whole=True)
SWITCH = Kind("switch")
CHOICE = Kind("choice")
CHOICES = Kind("choices")
COLUMN = Kind("field")
TWO_COLUMNS = Kind("pair")
TWO_DATES = Kind("dates")
NAMES = Kind("names")
VALUES = Kind("values")

LAYER = Kind(
    "layer",
    python="Give a path or a (Geo)DataFrame.",
    r="Give an `sf` object, a `SpatVector`, a data frame or a path.",
)
POLYGONS = Kind(
    "polygons",
    python="Give a path, a GeoDataFrame, a geometry or four bounds.",
    r="Give an `sf` object, a `SpatVector`, a path or `c(xmin, ymin, xmax, ymax)`.",
)
RASTERS = Kind("rasters", python="Give paths or xarray objects.", r="Give a `SpatRaster` or paths.")
RASTER = replace(RASTERS, widget="raster")  # one, or its tiles
RASTERS_OR_LAYER = Kind(
    "layer",
    python="Give paths, xarray objects or a (Geo)DataFrame.",
    r="Give a `SpatRaster`, an `sf` object, a data frame or paths.",
)
MATRIX = Kind("layer", python="Give an array or a DataFrame.", r="Give a matrix or a data frame.")
RESULTS = Kind("input-folder", python="The result itself will do too.", r="The result itself will do too.")
PAIRS = Kind("text", python="A mapping will do too.", r="A named vector will do too.")
NAMED_RASTERS = Kind(
    "rasters", python="Give a mapping from their names, or a list of paths.", r="Give a named list, or paths."
)
CRS = Kind(
    "crs",
    python="Give an EPSG code, a string or a `pyproj.CRS`.",
    r="Give an EPSG code, a string or the result of `sf::st_crs`.",
    whole=True,
)
SEED = Kind("integer", python="None draws a new one.", r="`set.seed` has no effect.", whole=True)
LABEL = Kind("field", python="An array with a value for each sample will do too.")
METHOD = Kind("choice", python="A weighter, such as `KMM(ridge=0.1)`, will do too.")
METRIC = Kind(
    "choice",
    python="A function of the arrays (y, predicted) that gives each row's loss will do too.",
    r="A function of the vectors (y, predicted) that gives each row's loss will do too.",
)
MODEL = Kind(
    "choice",
    python="An object with `fit` and `predict` will do too. It gets the features as a DataFrame, and its "
    "unset seeds are set. One that is already fitted is refused unless a refit reproduces it.",
    r="An R model will do too, as `?sr_models` describes.",
)
MODELS = Kind(
    "choices",
    python="Your own models will do too, in a mapping from their names.",
    r="R models will do too, in a named list, as `?sr_models` describes.",
)

# What a command writes.
FOLDER = Kind("folder")
MAPS_OR_LAYER = Kind("maps")
MAP_FILE = Kind("map-file")
LAYER_FILE = Kind("layer-file")
TABLE_FILE = Kind("table-file")
PICTURE_FILE = Kind("picture-file")
