"""The maps in a results folder, with what any later labels have changed in them."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from spatialrisk.cells.class_sets import map_columns
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import Plane
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.layers import write_layer
from spatialrisk.io.output.maps import Thumbnail, format_of, is_rotated
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.models.encoding import level_name
from spatialrisk.models.fitting import Fitted
from spatialrisk.progress import Progress
from spatialrisk.registry import MAPS
from spatialrisk.results.maps import LiveMaps, RasterMaps, chosen_maps
from spatialrisk.results.record import Record
from spatialrisk.results.report.pictures.shading import stored_thumbnail
from spatialrisk.results.storage.arrays import MODEL_FILE, read_arrays
from spatialrisk.results.storage.folder import StoredRun
from spatialrisk.scans.lazy import lazy_maps, preview
from spatialrisk.scans.writer import POINT_MAPS, Mapper, Output, write_rasters
from spatialrisk.totals.conditioning import Update

# The maps that new labels change, each with those that it takes to change it.
_UPDATED = {
    "expected_error": (),
    **dict.fromkeys(("low", "high", "adjusted"), ("low", "high")),
    "probability": ("prediction",),
    **dict.fromkeys(("plausible", "n_plausible"), ("prediction", "probability", "plausible")),
}


@dataclass(frozen=True, kw_only=True)
class CellUpdater:
    """Applies updates to stored cells, in which a class is its name or, in a raster, its code."""

    updates: tuple[Update, ...]
    class_codes: Mapping[str, int]
    plane: Plane

    def of_raster(self, cells: pd.DataFrame, xy: np.ndarray | None) -> pd.DataFrame:
        return self._updated(cells, xy, pd.Index(self.class_codes.values()), cells.get("prediction"))

    def of_layer(self, layer: gpd.GeoDataFrame, columns: list[str]) -> gpd.GeoDataFrame:
        """Only `columns` are maps: any other of a map's name is the user's own."""
        valid = layer[columns].notna().all(axis=1).to_numpy()
        cells = pd.DataFrame(layer.loc[valid, columns])
        xy = coordinates(layer[valid])
        mapped = cells["prediction"].map(level_name) if self.class_codes and "prediction" in cells else None
        found = self._updated(
            cells, xy if np.isfinite(xy).all() else None, pd.Index(self.class_codes), mapped
        )
        return layer.assign(**found)

    def _updated(
        self, cells: pd.DataFrame, xy: np.ndarray | None, classes: pd.Index, mapped: pd.Series | None
    ) -> pd.DataFrame:
        found = (
            cells if mapped is None or classes.empty else cells.assign(prediction=classes.get_indexer(mapped))
        )
        for update in self.updates:
            found = update(found, None if xy is None else self.plane.metric(xy))
        return found.assign(**cells.filter(["prediction"]))


@dataclass(frozen=True)
class StoredModel:
    """What a folder holds for other targets. It is read, and its model fitted, when first needed."""

    run: StoredRun
    given: Any  # the user's own model, if they passed it

    @cached_property
    def maps(self) -> LiveMaps | None:
        path = self.run.file(MODEL_FILE)
        found = read_arrays(path) if path else None
        if path and not isinstance(found, LiveMaps):
            raise InputError(f"{path} is damaged; copy the folder again, or assess again.")
        return found

    def required(self) -> LiveMaps:
        if self.maps is None:
            raise InputError(
                f"{self.run.folder} has no {MODEL_FILE}, as the folders of an earlier spatialrisk have not, "
                "so it holds only its own maps. Assess again, and save that result."
            )
        return self.maps

    @cached_property
    def fitted(self) -> Fitted | None:
        training = self.required().training
        if training is None and self.given is not None:
            raise InputError("This result is of predictions that were made elsewhere; leave out model=.")
        return training.fitted(self.given) if training else None


@dataclass(frozen=True)
class StoredMaps:
    run: StoredRun
    model: StoredModel
    updater: CellUpdater
    possible: tuple[str, ...]  # the maps that this kind of result can have

    @classmethod
    def of(cls, record: Record, run: StoredRun, model: Any) -> StoredMaps:
        updater = CellUpdater(updates=(), class_codes=record.facts.class_codes or {}, plane=record.plane)
        return cls(run, StoredModel(run, model), updater, record.facts.possible_maps)

    def updated(self, update: Update) -> StoredMaps:
        return replace(self, updater=replace(self.updater, updates=(*self.updater.updates, update)))

    def _with_updates(self, maps: LiveMaps) -> LiveMaps:
        return replace(maps, updates=(*maps.updates, *self.updater.updates))

    def storable(self) -> LiveMaps | None:
        return self.model.maps and self._with_updates(self.model.maps)

    @property
    def live(self) -> LiveMaps:
        """The maps of any other target."""
        maps = self._with_updates(self.model.required())
        return replace(maps, source=replace(maps.source, model=self.model.fitted))

    @property
    def fitted(self) -> Fitted | None:
        """None too where it is a user's own, and was not given."""
        training = self.model.maps and self.model.maps.training
        return self.model.fitted if training and (training.recipe or self.model.given is not None) else None

    def columns(self, names: Sequence[str]) -> list[str]:
        return map_columns(names, list(self.updater.class_codes))

    def _current(self, stored: Sequence[str]) -> list[str]:
        """A map that new labels have outdated, and that cannot be updated, is not handed on."""
        return [
            name for name in stored if not self.updater.updates or set(_UPDATED.get(name, ())) <= set(stored)
        ]

    @property
    def rasters(self) -> list[str]:
        return self._current([name for name in MAPS if f"{name}.tif" in self.run.manifest])

    def _points(self) -> tuple[gpd.GeoDataFrame, list[str]] | None:
        """The layer of a target of points, and the maps in it."""
        path = self.run.file(POINT_MAPS)
        if path is None:
            return None
        layer = gpd.read_file(path)
        stored = [name for name in self.possible if set(self.columns([name])) <= set(layer)]
        current = self._current(stored)
        layer = layer.drop(columns=self.columns([name for name in stored if name not in current]))
        return self.updater.of_layer(layer, self.columns(current)) if self.updater.updates else layer, current

    def _raster_maps(self, names: Sequence[str]) -> RasterMaps:
        read = names
        if self.updater.updates:
            read = [name for name in self.rasters if name in (*names, "prediction", *_UPDATED)]
        files = {name: self.run.file(f"{name}.tif") for name in read}
        stacks = [Stack.open(file) for file in files.values()]
        bands = [
            replace(band, name=column, source=number)
            for number, (name, own) in enumerate(zip(read, stacks, strict=True))
            for band, column in zip(own.bands, self.columns([name]), strict=True)
        ]
        outputs = {name: Output(format_of(file)) for name, file in files.items() if file and name in names}
        stack = Stack(tuple(own.sources[0] for own in stacks), tuple(bands))
        return RasterMaps(
            stack, None, Mapper(measure=self.updater.of_raster, outputs=outputs, width=len(bands))
        )

    def find(self, names: Sequence[str]) -> RasterMaps | gpd.GeoDataFrame | None:
        """These maps, or None unless all were saved."""
        if set(names) <= set(self.rasters):
            return self._raster_maps(names)
        points = self._points()
        return points[0] if points and set(names) <= set(points[1]) else None

    def opened(self, names: Sequence[str], target: Any = None) -> RasterMaps | gpd.GeoDataFrame:
        if target is not None:
            return self.live.opened(names, target)
        found = self.find(names)
        if found is None:
            raise InputError(
                f"This needs the maps {', '.join(names)}, which were not all saved in {self.run.folder}; "
                "assess again, and save those maps."
            )
        return found

    def write(self, folder: Path, names: Sequence[str] | None, progress: Progress) -> None:
        path = self.run.file(POINT_MAPS)
        if path and names is None and not self.updater.updates:
            shutil.copyfile(path, folder / POINT_MAPS)
        elif points := self._points():
            layer, stored = points
            unwanted = set(stored) - set(stored if names is None else chosen_maps(names, stored))
            write_layer(layer.drop(columns=self.columns(list(unwanted))), folder / POINT_MAPS)
        else:
            self._write_rasters(
                folder, self.rasters if names is None else chosen_maps(names, self.rasters), progress
            )

    def _write_rasters(self, folder: Path, names: list[str], progress: Progress) -> None:
        changed = [name for name in names if self.updater.updates and name in _UPDATED]
        for file in filter(None, (self.run.file(f"{name}.tif") for name in names if name not in changed)):
            shutil.copyfile(file, folder / file.name)
            if (class_names := Path(f"{file}.aux.xml")).exists():
                shutil.copyfile(class_names, folder / class_names.name)
        if changed:
            write_rasters(*self._raster_maps(changed), folder, progress)

    def thumbnail(self, record: Record, column: str) -> Thumbnail | None:
        names = [name for name in _UPDATED if column in self.columns([name])]
        if not (self.updater.updates and names):
            return stored_thumbnail(self.run.file, record, column)
        if names[0] not in self.rasters:
            return None
        maps = self._raster_maps(names)
        if is_rotated(maps.stack.grid.transform):
            return None
        return preview(*maps, column=column, xy=coordinates(record.cells))

    def predict(self, target: Any, **options: Any) -> xr.Dataset | pd.DataFrame:
        """Without a target, the maps that were saved."""
        if target is not None or any(value is not None for value in options.values()):
            return self.live.predict(target, **options)
        if self.rasters:
            return lazy_maps(*self._raster_maps(self.rasters))
        points = self._points()
        if points is None:
            raise InputError("This result was saved without its maps; pass rasters or points as target=.")
        return points[0]
