"""A probability sample's design, from the ways that users can state it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.layers import is_layer
from spatialrisk.risk.design import Design
from spatialrisk.risk.encoding import level_name, level_positions
from spatialrisk.workflows.columns import as_numbers
from spatialrisk.workflows.labels import read_pairs
from spatialrisk.workflows.study import Study
from spatialrisk.workflows.target import MAPPED, STRATUM

_RASTERS = (".tif", ".tiff", ".vrt", ".nc", ".img", ".asc")
_UNCOVERED = 0.005  # the share of the target that may lack a stratum: a ragged edge


@dataclass(frozen=True)
class Statement:
    """What the user said about the design."""

    strata: Any = None
    stratum_areas: Any = None
    design_weights: str | None = None
    simple_random: bool = False

    def __post_init__(self) -> None:
        if self.simple_random and (self.strata is not None or self.design_weights):
            raise InputError(
                "--simple-random cannot go with --strata or --design-weights; give the one that fits."
            )
        if self.stratum_areas is not None and (self.column is None or self.design_weights):
            raise InputError("--stratum-areas goes with a column in --strata, and without --design-weights.")
        if self.column and self.stratum_areas is None and not self.design_weights:
            raise InputError(
                f"The strata in {self.column!r} need their areas; pass --stratum-areas (in hectares) or "
                "--design-weights, or give --strata a raster."
            )

    def __bool__(self) -> bool:
        return self.strata is not None or bool(self.design_weights) or self.simple_random

    @property
    def raster(self) -> Any:
        named = isinstance(self.strata, str) and Path(self.strata).suffix.lower() not in _RASTERS
        return None if named else self.strata

    @property
    def tally(self) -> str | None:
        """The band whose classes are the strata."""
        return STRATUM if self.raster is not None else MAPPED if self.strata == "map" else None

    @property
    def column(self) -> str | None:
        return None if self.tally else self.strata

    @property
    def area_column(self) -> str | None:
        areas = self.stratum_areas
        return areas if isinstance(areas, str) and "=" not in areas and not is_layer(areas) else None

    def columns(self) -> dict[str, str | None]:
        return {
            "strata": self.column,
            "stratum areas": self.area_column,
            "design weights": self.design_weights,
        }


def _stated_areas(statement: Statement, study: Study) -> pd.Series:
    if statement.area_column:
        by_stratum = study.layer.groupby(statement.column, observed=True)[statement.area_column]
        if (by_stratum.nunique() > 1).any():
            raise InputError(
                f"{statement.area_column!r} varies within a stratum; give each row its whole stratum's area."
            )
        areas = by_stratum.first()
    else:
        areas = pd.Series(read_pairs(statement.stratum_areas, "--stratum-areas"), name="area")
    areas = as_numbers(areas, "--stratum-areas")
    if not (areas >= 0).all():
        raise InputError("A stratum's area is negative or missing; correct --stratum-areas.")
    return areas[areas > 0]


def _counted_areas(study: Study) -> pd.Series:
    areas = study.target.class_areas
    if areas.empty:
        raise InputError(
            "Strata from a raster or from the map need a raster target; pass --map, or name a column in "
            "--strata."
        )
    uncovered = areas[areas.index.isna()].sum() / areas.sum()
    if uncovered > _UNCOVERED:
        raise InputError(
            f"The strata do not cover {uncovered:.1%} of the target; extend them, or cut the target with "
            f"--area."
        )
    return areas[areas.index.notna()] / 1e4


def make_design(statement: Statement, study: Study) -> tuple[Design, list[str]]:
    """The design of the samples in use, and the names of its strata."""
    used, units, target = study.used, study.survey.units, study.target
    hectares = target.square_metres and target.square_metres / 1e4
    column = statement.tally or statement.column
    if statement.design_weights or statement.simple_random:
        weights = (
            as_numbers(used[statement.design_weights], "the samples").to_numpy()
            if statement.design_weights
            else np.ones(len(used))
        )
        if weights.min() <= 0:
            raise InputError(
                f"{statement.design_weights!r} has negative or zero weights; a design weight is 1 / "
                f"inclusion probability."
            )
        strata, names = pd.factorize(used[column]) if column else (np.zeros(len(used), int), ["all"])
        kind = "weighted" if statement.design_weights else "simple random"
        return Design(kind, weights / weights.sum(), strata, units, hectares), list(map(level_name, names))
    areas = _counted_areas(study) if statement.tally else _stated_areas(statement, study)
    names, strata = list(map(level_name, areas.index)), level_positions(used[column], areas.index)
    if (strata < 0).any():
        raise InputError(
            f"The stratum {level_name(used[column][strata < 0].iloc[0])} has samples but no area; check "
            f"--strata and --stratum-areas."
        )
    empty = [name for position, name in enumerate(names) if position not in strata]
    if empty:
        raise InputError(
            f"There is no usable sample in the stratum {', '.join(empty[:8])}, so its error is unknown; "
            "sample it, merge it with another, or cut it from the target."
        )
    return Design.stratified(
        strata, areas.to_numpy(float), units, hectares if statement.tally else float(areas.sum())
    ), names
