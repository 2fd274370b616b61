"""The verbs that read a file as every other verb does."""

from __future__ import annotations

from spatialrisk.declarations import kinds, shared
from spatialrisk.declarations.parts import Option, Verb

READ_POINTS = Verb(
    name="read_points",
    title="Read points or polygons",
    description="Read a GeoPackage, Shapefile, GeoJSON, (Geo)Parquet, CSV or xlsx file, or the like. What "
    "had to be decided in reading is given as warnings.",
    options=(
        Option(
            "path",
            kinds.TEXT,
            "The file, folder or zip",
            '"file.gpkg|layername=plots" picks a layer or a sheet.',
            required=True,
        ),
        *shared.PLACE,
    ),
    returns="The layer. In R it is a plain data frame if it has no coordinates.",
    r_positional=("path",),
)

READ_STACK = Verb(
    name="read_stack",
    title="Read rasters",
    description="Align rasters to the grid of the first, and apply their scale and offset.",
    options=(
        Option(
            "paths",
            kinds.RASTERS,
            "Rasters that GDAL opens",
            "Tiles of one image are joined. Give the tiles of several variables as a list or a pattern for "
            "each.",
            required=True,
            manual="rasters.md",
        ),
        Option(
            "categorical",
            kinds.NAMES,
            "Bands to align by nearest neighbour, as those of whole numbers are",
            "The others are aligned bilinearly.",
        ),
        shared.CRS,
    ),
    returns="A lazy xarray Dataset, or in R a `SpatRaster` in a temporary file, with a layer for each band.",
    r_positional=("paths",),
)

VERBS = (READ_POINTS, READ_STACK)
COMMANDS = ()
