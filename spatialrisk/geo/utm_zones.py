"""Refuse eastings and northings that the table's own column of UTM zones contradicts."""

from __future__ import annotations

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Transformer

from spatialrisk.errors import InputError

_HEADER = r"(?P<grid>utm|mga|gps)?(zone|zona|huso|fuso|fuseau)(?P<also>utm)?(no|nr|number)?|(?P<alone>utm)"
_CELL = r"^(?:UTM|ZONE|[ _])*(?P<number>[0-6]?[0-9])(?:\.0)? ?(?P<band>[C-X]?)(?:ORTH|OUTH)?$"
_REACH = 3.5  # degrees from a zone's central meridian: its half width, and the overlap that maps allow


def _zones(column: pd.Series) -> pd.DataFrame | None:
    """Each filled row's zone number and latitude band, if `column` holds UTM zones."""
    header = re.fullmatch(_HEADER, re.sub(r"[\W_]", "", str(column.name).lower()))
    if header is None:
        return None
    zones = column.dropna().astype(str).str.upper().str.extract(_CELL).dropna()
    numbers = zones["number"].astype(int)
    if len(zones) <= column.count() / 2 or not numbers.between(1, 60).all():
        return None
    # A column that is only called "zone" often numbers a reserve's parts, which start from 1.
    if not any(header.groupdict().values()) and (numbers.min() < 10 or numbers.max() - numbers.min() > 5):
        return None
    return zones.assign(number=numbers)


def _fit(zones: pd.DataFrame, xy: np.ndarray, number: int, *, south: bool) -> bool:
    """Whether every row lies in its own zone, if all the coordinates are read in the zone `number`."""
    crs = CRS.from_epsg((32700 if south else 32600) + number)
    longitude, _ = Transformer.from_crs(crs, 4326, always_xy=True).transform(*xy.T)
    offset = (longitude - (6 * zones["number"] - 183) + 180) % 360 - 180
    return bool(((zones["number"] == number) | (offset.abs() <= _REACH)).all())


def check_utm_zones(layer: gpd.GeoDataFrame, what: str) -> None:
    """Check points that were made from two columns, with or without a CRS, for a mix of UTM zones."""
    if "coords" not in layer.attrs:
        return
    used = layer.crs.utm_zone if layer.crs else None
    table = pd.DataFrame(layer)[layer.geometry.notna()].reset_index(drop=True)
    xy = shapely.get_coordinates(layer.geometry.to_numpy())
    if (layer.crs and not used) or len(xy) != len(table) or not ((xy[:, 0] > 1e5) & (xy[:, 0] < 1e6)).any():
        return
    for name, column in table.items():
        zones = _zones(column)
        if zones is None:
            continue
        numbers = sorted(zones["number"].unique())
        readings = [(number, south) for number in numbers for south in (False, True)]
        if used:
            readings = [(int(used[:-1]), used.endswith("S"))]
        fits = any(_fit(zones, xy[zones.index], number, south=south) for number, south in readings)
        if not fits and len(numbers) > 1:
            raise InputError(
                f"The coordinates of {what} are in several UTM zones ({', '.join(map(str, numbers))}), as "
                f"the column {name!r} says. Convert them to one CRS, such as longitude and latitude, or "
                "rename that column if it means something else."
            )
        # The band S lies in the north, but S also stands for the south, and so says nothing.
        other_half = "[N-RT-X]" if used and used.endswith("S") else "[C-M]"
        if used and (not fits or zones["band"].str.fullmatch(other_half).all()):
            raise InputError(
                f"The column {name!r} of {what} puts them in UTM zone {column[zones.index[0]]}, but their "
                f"CRS is that of zone {used}; correct crs=, or rename that column if it means something else."
            )
