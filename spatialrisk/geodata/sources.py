"""Raster files and xarray objects that can be read, a window at a time, on any grid."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rioxarray  # noqa: F401  It adds the `rio` accessor.
import xarray as xr
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.warp import reproject, transform_bounds
from rasterio.windows import Window
from rioxarray.exceptions import RioXarrayError

from spatialrisk.errors import InputError
from spatialrisk.geodata.crs import as_crs
from spatialrisk.geodata.grid import Grid

_PLANAR = rasterio.CRS.from_epsg(3857)  # GDAL resamples only with a CRS; any planar one does nothing
_MOST_CELLS = 4_000_000
_FILL = 1e36  # beyond lie infinity, and the fill values of ArcGIS and NetCDF, which often go undeclared


@dataclass(frozen=True)
class Source:
    """Bands on one grid. Values come scaled, with NaN for nodata."""

    title: str
    grid: Grid
    names: tuple[str, ...]
    whole_numbers: bool
    striped: bool

    def _read(self, window: Window, bands: list[int]) -> np.ndarray:
        raise NotImplementedError

    def read(self, window: Window, bands: list[int]) -> np.ndarray:
        values = self._read(window, bands)
        values[(values > _FILL) | (values < -_FILL)] = np.nan
        return values

    def _window_under(self, grid: Grid) -> Window | None:
        bounds = grid.outline().bounds
        if grid.crs and grid.crs != self.grid.crs:
            bounds = transform_bounds(grid.crs, self.grid.crs, *bounds)
        x, y = np.meshgrid(
            np.linspace(bounds[0], bounds[2] + 360 * (bounds[2] < bounds[0]), 33), bounds[1::2]
        )
        rows, columns = self.grid.locate(np.column_stack([x.ravel(), y.ravel()]))
        margin = 2 + max(np.ptp(rows) // grid.height, np.ptp(columns) // grid.width)
        top, bottom = np.clip([rows.min() - margin, rows.max() + margin + 1], 0, self.grid.height)
        left, right = np.clip([columns.min() - margin, columns.max() + margin + 1], 0, self.grid.width)
        return (
            Window(int(left), int(top), int(right - left), int(bottom - top))
            if right > left and bottom > top
            else None
        )

    def resampled(self, grid: Grid, bands: list[int], nearest: list[bool]) -> np.ndarray:
        """`bands` on `grid`, by nearest neighbour where `nearest` says so and bilinearly elsewhere."""
        out = np.full((len(bands), grid.height, grid.width), np.nan)
        window = self._window_under(grid)
        if window is None:
            return out
        if (
            window.width * window.height > _MOST_CELLS and max(grid.height, grid.width) > 8
        ):  # a much finer source
            tall = grid.height >= grid.width
            cut = (grid.height if tall else grid.width) // 2
            for part in (slice(0, cut), slice(cut, None)):
                where = (part, slice(None)) if tall else (slice(None), part)
                half = grid.part(Window.from_slices(*where, height=grid.height, width=grid.width))
                out[:, where[0], where[1]] = self.resampled(half, bands, nearest)
            return out
        for band, target, plain in zip(self.read(window, bands), out, nearest, strict=True):
            reproject(
                band,
                target,
                src_transform=self.grid.part(window).transform,
                src_crs=self.grid.crs or _PLANAR,
                dst_transform=grid.transform,
                dst_crs=grid.crs or _PLANAR,
                src_nodata=np.nan,
                dst_nodata=np.nan,
                resampling=Resampling.nearest if plain else Resampling.bilinear,
            )
        return out


@dataclass(frozen=True)
class FileSource(Source):
    path: str
    indexes: tuple[int, ...]

    def _read(self, window: Window, bands: list[int]) -> np.ndarray:
        indexes = [self.indexes[band] for band in bands]
        try:
            with rasterio.open(self.path) as file:  # a handle is not safe to share between threads
                values = file.read(indexes, window=window, out_dtype="float64")
                values[file.read_masks(indexes, window=window) == 0] = np.nan
                for band, index in zip(values, indexes, strict=True):
                    if (file.scales[index - 1], file.offsets[index - 1]) != (1, 0):
                        band[:] = band * file.scales[index - 1] + file.offsets[index - 1]
        except RasterioError as error:
            raise InputError(
                f"Cannot read {self.path} ({error.__cause__ or error}); if the file is damaged, copy it "
                "again. A cluster's workers need it under the same path."
            ) from error
        return values


@dataclass(frozen=True)
class ArraySource(Source):
    array: xr.DataArray  # y and x, after the bands if it has them

    def _read(self, window: Window, bands: list[int]) -> np.ndarray:
        at = (bands, *window.toslices())[-self.array.ndim :]
        part = (
            self.array[at].compute(scheduler="synchronous").to_numpy().reshape(len(bands), window.height, -1)
        )
        values, attrs = part.astype(float), self.array.attrs
        if self.array.rio.nodata is not None:
            values[part == self.array.rio.nodata] = np.nan
        return values * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}_{number}" for number in range(1, count + 1)]


def _from_file(path: str, stem: str) -> list[Source]:
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path) as file,
    ):
        if not file.count:
            parts = [part for part in file.subdatasets if not part.endswith(("_bnds", "_bounds"))]
            return [source for part in parts for source in _from_file(part, stem)]
        indexes = [index for index in file.indexes if file.colorinterp[index - 1] != ColorInterp.alpha]
        variable = file.tags(1).get("NETCDF_VARNAME") if file.driver == "netCDF" else None
        names = [
            file.descriptions[index - 1] or default
            for index, default in zip(indexes, _numbered(variable or stem, len(indexes)), strict=True)
        ]
        crs = as_crs(file.crs.to_wkt() if file.crs else None)
        grid = Grid(crs, file.transform, file.height, file.width)
        whole = np.dtype(file.dtypes[0]).kind in "iu" and set(file.scales) == {1}
        return [
            FileSource(stem, grid, tuple(names), whole, file.block_shapes[0][0] < 64, path, tuple(indexes))
        ]


def _from_array(array: xr.DataArray, crs: Any) -> Source:
    for east, north in (("x", "y"), ("lon", "lat"), ("longitude", "latitude")):
        if east in array.dims and north in array.dims:
            array = array.rename({east: "x", north: "y"})
            crs = crs or (4326 if east != "x" else None)
    try:
        y, x = array.rio.y_dim, array.rio.x_dim
    except RioXarrayError as error:
        raise InputError(
            f"The array's dimensions are {array.dims}; name the spatial ones x and y."
        ) from error
    array = array.squeeze(
        [name for name in array.dims if array.sizes[name] == 1 and name not in (y, x, "band")]
    )
    others = [dimension for dimension in array.dims if dimension not in (y, x)]
    if len(others) > 1:
        raise InputError(
            f"The array's dimensions are {array.dims}; select until only bands, y and x are left."
        )
    grid = Grid(as_crs(crs), array.rio.transform(recalc=True), array.sizes[y], array.sizes[x])
    stem = str(array.name or "band")
    array = array.transpose(*others, y, x) if others else array.transpose(y, x)
    labels = array[others[0]].to_numpy() if others else np.zeros(1)
    described: Any = np.atleast_1d(array.attrs.get("long_name", [])) if others or not array.name else []
    names = (
        labels
        if labels.dtype.kind in "OU"
        else described
        if len(described) == len(labels)
        else _numbered(stem, len(labels))
    )
    stored = {"dtype": array.dtype} | array.encoding | array.attrs
    whole = np.dtype(stored["dtype"]).kind in "iub" and stored.get("scale_factor", 1) == 1
    return ArraySource(stem, grid, tuple(map(str, names)), whole, False, array)


def open_sources(raster: Any) -> list[Source]:
    """The sources in a path, an xarray object, or a list of them."""
    if isinstance(raster, list | tuple):
        return [source for item in raster for source in open_sources(item)]
    if isinstance(raster, xr.DataArray):
        return [_from_array(raster, raster.rio.crs)]
    if isinstance(raster, xr.Dataset):
        bands = [band for band in raster.data_vars.values() if band.ndim >= 2]
        return [_from_array(band, band.rio.crs or raster.rio.crs) for band in bands]
    if not isinstance(raster, str | os.PathLike):
        raise InputError(
            f"Cannot use a {type(raster).__name__} as a raster; give a path or an xarray object."
        )
    name = os.fspath(raster)
    path = Path(name).expanduser()
    if not path.exists() and ":" not in name[2:]:  # GDAL has names such as NETCDF:file.nc:variable
        raise InputError(f"The file {path} does not exist; check the path.")
    try:
        if (
            path.suffix.lower() in (".nc", ".nc4") and path.exists()
        ):  # GDAL ignores axes that lack CF attributes
            return open_sources(
                xr.open_dataset(
                    path.resolve(), engine="netcdf4", decode_coords="all", decode_times=False, cache=False
                )
            )
        return _from_file(str(path.resolve()) if path.exists() else name, path.stem)
    except (RasterioError, OSError) as error:
        raise InputError(f"Cannot read {path} as a raster; give a GeoTIFF, VRT or NetCDF file.") from error
