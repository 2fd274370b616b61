"""Find the one layer or table that a path means: in a file, a folder or an archive."""

from __future__ import annotations

import gzip
import os
import shutil
import tempfile
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePath
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd
import pyarrow.parquet
import pyogrio
import rasterio
from rasterio.errors import RasterioError
from shapely.errors import ShapelyError

from spatialrisk.errors import InputError
from spatialrisk.io.layers.vectors import count_features, read_parquet, read_vector, vector_layers
from spatialrisk.io.tables.decoding import known_encoding
from spatialrisk.io.tables.delimited import HEAD
from spatialrisk.io.tables.layout import read_csv, read_sheet
from spatialrisk.keys import safe_address

_TEXT = (".csv", ".tsv", ".txt")
_SHEETS = (".xlsx", ".xlsm", ".ods", ".xls")
_PARQUET = (".parquet", ".geoparquet", ".pq")
_TABLES = (*_TEXT, *_SHEETS, *_PARQUET)
_DATABASES = (".gpkg", ".sqlite", ".gdb")  # these may hold rasters instead
_VECTORS = (".shp", ".geojson", ".geojsonl", ".fgb", ".kml", ".kmz", ".gml", ".gpx")
_LAYERS = (*_TABLES, *_VECTORS, ".json")
_RASTERS = (".tif", ".tiff", ".vrt", ".nc", ".img", ".asc", ".jp2", ".hdr", ".adf", ".grd", ".hgt", ".hdf")
# In a folder or an archive, the first of these kinds that is there counts: a README is no rival to a layer.
_RANKS = ((*_VECTORS, *_DATABASES, ".tab", ".mif"), (".csv", ".tsv", *_SHEETS, *_PARQUET), (".txt", ".json"))
_SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx"),
    ".dbf": (".shp", ".shx", ".prj", ".cpg"),
    ".tab": (".dat", ".map", ".id"),
    ".mif": (".mid",),
}
_UNREADABLE = (OSError, ValueError, RuntimeError, LookupError, EOFError, BadZipFile, ShapelyError)


def _split(path: str | os.PathLike[str]) -> tuple[Path, str | None]:
    file, _, layer = os.fspath(path).partition("|layername=")
    return Path(os.path.expanduser(file)), layer or None  # noqa: PTH111 (pathlib fails on "~name")


def _suffix(path: PurePath) -> str:
    return path.suffix.lower()


def _members(names: Iterable[PurePath]) -> list[PurePath]:
    """The datasets among these files: a geodatabase counts once, and what macOS or Office adds not at all."""
    shown = [
        name for name in names if not any(part.startswith((".", "__MACOSX", "~$")) for part in name.parts)
    ]
    return sorted({next((up for up in name.parents if _suffix(up) == ".gdb"), name) for name in shown})


def _best(members: list[PurePath]) -> list[PurePath]:
    ranked = ([member for member in members if _suffix(member) in kinds] for kinds in _RANKS)
    return next(filter(None, ranked), [])


def _is_raster(path: Path) -> bool:
    try:
        rasterio.open(path).close()
    except RasterioError:
        return False
    return True


def _collection_holds_layer(path: Path, layer: str | None) -> bool:
    if path.is_dir():
        members = _members(PurePath(file.name) for file in path.iterdir())
        found = [member for member in members if _suffix(member) in _RANKS[0]]
        root = str(path)
    else:
        with ZipFile(path) as archive:
            members = _members(map(PurePath, archive.namelist()))
        found = _best(members)
        root = f"/vsizip/{path.resolve()}"
    if not layer and any(_suffix(member) in _RASTERS for member in members):
        return False  # rasters often come with a legend, a README or their footprints
    return any(
        _suffix(member) not in _DATABASES or vector_layers(f"{root}/{member.as_posix()}") for member in found
    )


def holds_layer(source: str | os.PathLike[str]) -> bool:
    """Whether the path is for this reader rather than for that of rasters."""
    path, layer = _split(source)
    suffix = _suffix(path)
    if suffix == ".zarr":
        return False
    if suffix in _LAYERS or (suffix == ".gz" and _suffix(PurePath(path.stem)) in _LAYERS):
        return True
    if not os.path.exists(path):  # noqa: PTH110 (pathlib fails on text that is too long for a name)
        return suffix in (*_DATABASES, ".zip")
    with warnings.catch_warnings(action="ignore"):
        if suffix in _DATABASES:
            names = vector_layers(path)
            return layer in names if layer else bool(names)
        if path.is_dir() or (suffix == ".zip" and is_zipfile(path)):
            return _collection_holds_layer(path, layer)
        return bool(vector_layers(path)) and not _is_raster(path)


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """`path` itself, or for an archive a passing copy of what it holds."""
    if _suffix(path) not in (".zip", ".gz"):
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path.stem)
        if _suffix(path) == ".gz":
            with gzip.open(path) as packed, copy.open("wb") as file:
                shutil.copyfileobj(packed, file)
        else:
            with ZipFile(path) as archive:
                wanted = [name for name in archive.namelist() if _suffix(PurePath(name)) not in _RASTERS]
                archive.extractall(copy, wanted)
            copy.mkdir(exist_ok=True)
        yield copy


def _choices(files: Iterable[Path]) -> list[tuple[Path, str]]:
    return [
        (file, name)
        for file in files
        for name in ([file.stem] if _suffix(file) in _TABLES else vector_layers(file))
    ]


def _choose(path: Path, layer: str | None, shown: Path) -> tuple[Path, str | None]:
    """The file to read, and the layer or sheet in it."""
    if path.is_file() and _suffix(path) in _TABLES:
        return path, layer
    files = [path]
    if path.is_dir() and not any(path.glob("*.gdbtable")):
        inside = path.iterdir() if path == shown else path.rglob("*")
        members = _members(file.relative_to(path) for file in inside)
        known = [member for member in members if any(_suffix(member) in kinds for kinds in _RANKS)]
        files = [path / member for member in (known if layer else _best(members))]
        if not layer and (path / "meta.xml").exists() and (path / "occurrence.txt").exists():
            return path / "occurrence.txt", None  # the records of a Darwin Core archive
    elif not _is_raster(path):
        pyogrio.list_layers(path)  # for GDAL's reason, if it cannot open the file
    choices = _choices(files)
    if not choices:
        raise InputError(
            f"{shown} holds no vector layer or table; give points or polygons here, not a raster."
        )
    names = [name for _, name in choices]
    if len(set(names)) < len(names):
        names = [f"{file.relative_to(path).as_posix()}:{name}" for file, name in choices]
    found = [choice for choice, name in zip(choices, names, strict=True) if layer in (None, name, choice[1])]
    if len(found) > 1:  # a GPX file always has five layers, most of them empty
        found = [
            (file, name) for file, name in found if _suffix(file) in _TABLES or count_features(file, name)
        ]
    if len(found) != 1:
        raise InputError(
            f'{shown} holds the layers {", ".join(names)}; name one as "{shown}|layername={names[0]}".'
        )
    file, name = found[0]
    return file, None if _suffix(file) in _TABLES else name


def _is_longer(file: Path, layer: str | None, most_rows: int) -> bool:
    """Whether the table plainly has more rows, found without holding them in memory."""
    suffix = _suffix(file)
    if suffix in _TEXT:
        # Any encoding will do to count lines. Some may be titles or notes, and a blank one is no row.
        with file.open(encoding="latin-1") as lines:
            filled = (line for line in lines if line.strip("\x00\n"))
            return any(islice(filled, most_rows + HEAD, None))
    if suffix in _PARQUET:
        return pyarrow.parquet.read_metadata(file).num_rows > most_rows
    return suffix not in _SHEETS and count_features(file, layer) > most_rows


def too_many_rows(what: str, most_rows: int) -> InputError:
    return InputError(f"The rows of {what} are over the limit of {most_rows:,}; thin them.")


def _read(file: Path, layer: str | None, lookup: bool, encoding: str | None) -> pd.DataFrame:
    suffix = _suffix(file)
    if suffix in _TEXT:
        return read_csv(file, lookup=lookup, encoding=encoding)
    if suffix == ".xls" and "XLS" not in pyogrio.list_drivers():
        raise InputError(f"Cannot read {file.name}, which is in Excel's old format; save it as xlsx or CSV.")
    if suffix in _SHEETS:
        return read_sheet(file, layer, lookup=lookup)
    return read_parquet(file) if suffix in _PARQUET else read_vector(file, layer, encoding)


def _with_sidecars(file: Path) -> tuple[str, ...]:
    endings = _SIDECARS.get(_suffix(file), ())
    beside = [file.with_suffix(spelling) for ending in endings for spelling in (ending, ending.upper())]
    return tuple(dict.fromkeys(str(each.resolve()) for each in (file, *beside) if each.exists()))


def read_file(
    source: str | os.PathLike[str],
    *,
    lookup: bool = False,
    encoding: str | None = None,
    most_rows: int | None = None,
) -> pd.DataFrame:
    """The table at `source`, with `attrs["files"]`. A `lookup` table, such as a legend, may lack a header."""
    path, layer = _split(source)
    encoding = None if encoding is None else known_encoding(encoding)
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"The file {safe_address(str(path))} does not exist; check the path.")
    try:
        # The libraries warn of what does not matter here, such as a missing style or a measure on a point.
        with warnings.catch_warnings(action="ignore"), _unpacked(path) as unpacked:
            file, layer = _choose(unpacked, layer, path)
            if most_rows is not None and _is_longer(file, layer, most_rows):
                raise too_many_rows(str(path), most_rows)
            table = _read(file, layer, lookup, encoding)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"Cannot read {path}: its text is not in the encoding that it states. Save it again as UTF-8 or, "
            "for a Shapefile, delete its .cpg file and give encoding=."
        ) from error
    except (*_UNREADABLE, zlib.error) as error:
        raise InputError(
            f"Cannot read {path} ({str(error).split(';')[0]}); give a GeoPackage, Shapefile, GeoJSON, "
            f"Parquet, CSV or xlsx file."
        ) from error
    table.attrs["files"] = _with_sidecars(file if unpacked == path else path)
    return table
