"""A Zarr store as sources. xarray decodes it, since GDAL's wheels lack Zarr's usual compression.

zarr fills a chunk that the store lacks with a value that may pass for data, such as 0. Here it is nodata.
"""

from __future__ import annotations

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
import zarr
from xarray.core import indexing

from spatialrisk.errors import InputError
from spatialrisk.io.rasters.addresses import Address
from spatialrisk.io.rasters.arrays import from_dataset, no_grid
from spatialrisk.io.rasters.netcdf import DECODING
from spatialrisk.io.rasters.sources import Source
from spatialrisk.io.rasters.zarr_store import Files, Store

# The most files that are looked for, to count the chunks that are lacking. On a server, each is a request.
_MOST_LOCAL = 200_000
_MOST_REMOTE = 2_000
_REQUESTS_AT_ONCE = 16
_EMPTY = 2**64 - 1  # in the index of a shard, the offset of a chunk that it lacks


class _Chunked(xr.backends.BackendArray):
    """A decoded variable, with NaN in the chunks that the store lacks."""

    def __init__(self, variable: xr.Variable, array: zarr.Array, files: Files) -> None:
        self.variable = variable
        self.array = array
        self.files = files
        self.shape = variable.shape
        self.dtype = np.dtype(float)
        # A file holds one chunk or, if it is a shard, several.
        self.per_file = np.array(array.shards or array.chunks) // array.chunks
        self.n_chunks = -(-np.array(array.shape) // array.chunks)
        self.n_files = -(-self.n_chunks // self.per_file)

    def _lacking_in_shard(self, key: str) -> np.ndarray:
        """The chunks that a shard lacks, from its index, which zarr has no call for."""
        metadata: Any = self.array.metadata.to_dict()
        layout = metadata["codecs"][0]["configuration"]
        count = 2 * math.prod(self.per_file.tolist())
        size = 8 * count + 4 * (len(layout["index_codecs"]) - 1)  # any further codec is a checksum
        at_end = layout["index_location"] == "end"
        index = self.files.read(key, -size) if at_end else self.files.read(key, 0, size)
        assert index is not None
        return np.frombuffer(index, "<u8", count)[::2].reshape(self.per_file) == _EMPTY

    def lacking(self, file: tuple[int, ...]) -> np.ndarray:
        """Whether the store lacks each of the chunks that belong in the file at this position."""
        key = f"{self.array.path}/{self.array.metadata.encode_chunk_key(file)}"
        if not self.files.has(key):
            lacking = np.ones(self.per_file, bool)
        elif self.array.shards:
            lacking = self._lacking_in_shard(key)
        else:
            lacking = np.zeros(self.per_file, bool)
        within_array = self.n_chunks - self.per_file * file
        return lacking[tuple(map(slice, within_array))]

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        values = self.variable[key].to_numpy().astype(float)
        cells = [np.atleast_1d(np.arange(size)[part]) for size, part in zip(self.shape, key, strict=True)]
        chunks = [each // size for each, size in zip(cells, self.array.chunks, strict=True)]
        files, places = zip(*map(np.divmod, chunks, self.per_file), strict=True)
        block = values.reshape([len(each) for each in cells])
        for file in product(*(np.unique(each).tolist() for each in files)):
            lacking = self.lacking(file)
            if lacking.any():
                inside = [each == number for each, number in zip(files, file, strict=True)]
                absent = lacking[np.ix_(*(each[held] for each, held in zip(places, inside, strict=True)))]
                block[np.ix_(*inside)] = np.where(absent, np.nan, block[np.ix_(*inside)])
        return block.reshape(values.shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)


def _notes(chunked: _Chunked, address: Address, most: int) -> tuple[str, ...]:
    """Count the chunks that are lacking, among `most` files or fewer."""
    total = math.prod(chunked.n_files.tolist())
    numbers = np.random.default_rng(0).choice(total, min(total, most), replace=False)
    files = np.column_stack(np.unravel_index(numbers, chunked.n_files)).tolist()
    with ThreadPoolExecutor(1 if address.file else _REQUESTS_AT_ONCE) as pool:
        lacking = np.concatenate(list(pool.map(chunked.lacking, map(tuple, files))), axis=None)
    if not lacking.any():
        return ()
    name = chunked.array.path
    if chunked.files.hides_list and lacking.all() and total <= most:
        raise OSError(f"HTTP status 403 for every chunk of {name!r}")
    verb = "lacks, or its server refuses," if chunked.files.hides_list else "lacks"
    among = f"the {len(lacking):,} chunks of {name!r}" + (" that were looked for" if total > most else "")
    note = (
        f"The Zarr store {address.origin} {verb} {lacking.sum():,} of {among}; their cells count as nodata."
    )
    fill = chunked.array.fill_value
    declared = [chunked.variable.encoding.get(key) for key in ("_FillValue", "missing_value")]
    if fill is not None and not np.isnan(fill) and not any(np.any(each == fill) for each in declared):
        note += (
            f" zarr leaves out a chunk whose cells are all {fill:g}. If those are data, write the store "
            "again with write_empty_chunks set to True."
        )
    return (note,)


def from_zarr(address: Address) -> list[Source]:
    files = Files.at(address.name)
    store = Store.of(files)
    with warnings.catch_warnings(action="ignore"):  # that its metadata are not consolidated
        try:
            group = zarr.open_group(store, mode="r")
        except FileNotFoundError:
            reason = "HTTP status 403" if files.hides_list else "there is no Zarr group"
            raise OSError(reason) from None
        dataset = xr.open_zarr(store, chunks=None, **DECODING)
        arrays = dict(group.arrays())
    chunked = {}
    for name, variable in dataset.data_vars.variables.items():
        if variable.ndim >= 2 and variable.dtype.kind in "iufb":
            chunked[name] = _Chunked(variable, arrays[str(name)], files)
    for name, each in chunked.items():
        cells = indexing.LazilyIndexedArray(each)
        dataset[name] = xr.Variable(each.variable.dims, cells, each.variable.attrs, each.variable.encoding)
    sources = from_dataset(dataset, address.location, only=address.part or "")
    if address.part and not sources:
        raise InputError(
            f"{address.location} has no raster {address.part!r}; it holds {', '.join(map(str, dataset))}."
        )
    if not sources:
        raise no_grid(dataset, address.location)
    most = max((_MOST_LOCAL if address.file else _MOST_REMOTE) // len(sources), 1)
    sources = [
        replace(
            source,
            files=(address.file,) if address.file else (),
            notes=(*source.notes, *_notes(chunked[source.title], address, most)),
        )
        for source in sources
    ]
    files.finish_opening()
    return sources
