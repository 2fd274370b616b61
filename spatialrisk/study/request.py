"""What the user said of the input: what each column is for, and how to read the files."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from spatialrisk.arguments import as_names
from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import is_layer
from spatialrisk.io.output.destinations import files_named
from spatialrisk.models.fitting import task_of
from spatialrisk.models.limits import Limits, read_limits
from spatialrisk.registry import METRICS, SAMPLE_VALUES, TASKS, choice
from spatialrisk.study.columns.nodata import Nodata
from spatialrisk.study.design.sheet import Sheet
from spatialrisk.units import check_unit

MAPPED = "map_value"  # the name of a finished map's band
STRATUM = "map_stratum"  # that of a raster of strata
_RASTER_NAME = re.compile(
    r".*\.(tiff?|vrt|nc|img|asc|gpkg|zip)([|/:!\"].*)?|/vsi.*|\w+:.*[./].*", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class StatedDesign:
    """False unless the user said that the samples are a probability sample."""

    strata: Any = None
    areas: Any = None
    weights: str | None = None
    simple_random: bool = False
    has_map: bool = False  # a finished one, whose classes could be the strata
    sheet: Sheet | None = None  # if the samples carry their own design

    def __post_init__(self) -> None:
        if self.simple_random and (self.strata is not None or self.weights):
            raise InputError(
                "simple_random= cannot go with strata= or design_weights=; give the one that fits."
            )
        if self.areas is not None and self.band:
            raise InputError("The areas of strata in a raster are counted there; leave out stratum_areas=.")
        if self.areas is not None and (self.column is None or self.weights):
            raise InputError("stratum_areas= goes with a column in strata=, and without design_weights=.")
        if self.column and self.areas is None and not self.weights:
            from_map = " For the classes of a map, pass map_raster=." if self.column == "map" else ""
            raise InputError(
                f"The strata in {self.column!r} need their areas; pass stratum_areas= (in hectares) or "
                f"design_weights=, or give strata= a raster.{from_map}"
            )

    @classmethod
    def of(cls, arguments: Mapping[str, Any], *, has_map: bool) -> StatedDesign:
        """Make one from a verb's `arguments`."""
        design = cls(
            strata=arguments["strata"],
            areas=arguments["stratum_areas"],
            weights=arguments["design_weights"],
            simple_random=arguments["simple_random"],
            has_map=has_map,
        )
        if design.areas is not None and arguments["area"] is not None:
            raise InputError(
                "stratum_areas= already fixes the target; leave out area=, or give strata= a raster."
            )
        return design

    def __bool__(self) -> bool:
        return self.strata is not None or bool(self.weights) or self.simple_random

    @property
    def raster(self) -> Any:
        if not isinstance(self.strata, str) or _RASTER_NAME.fullmatch(self.strata):
            return self.strata
        is_file = files_named(self.strata) and self.strata != Path(self.strata).stem  # not a bare word
        return self.strata if is_file else None

    @property
    def band(self) -> str | None:
        """The band whose classes are the strata."""
        if self.raster is not None:
            return STRATUM
        # A table may have a column of that name, which comes with its areas.
        return MAPPED if self.strata == "map" and self.has_map and self.areas is None else None

    @property
    def column(self) -> str | None:
        return None if self.band else self.strata

    @property
    def area_column(self) -> str | None:
        is_name = isinstance(self.areas, str) and "=" not in self.areas and not is_layer(self.areas)
        return self.areas if is_name else None


def _stated_task(task: str | None, model: Any) -> str | None:
    fixed = task_of(model)
    if task is None:
        return fixed
    task = choice(task, TASKS, "task")
    if fixed not in (None, task):
        raise InputError(f"task= is {task}, but the model is for {fixed}; change one of them.")
    return task


def _task_of_metric(metric: Any) -> str | None:
    return METRICS[choice(metric, METRICS, "metric")].task if isinstance(metric, str) else None


@dataclass(frozen=True, kw_only=True)
class Request:
    """A field that has the name of an option holds that option."""

    area: Any = None
    zones: Any = None
    map_raster: Any = None
    maps: Mapping[str, Any] = field(default_factory=dict)  # several, in all of which a sample needs a value
    training: Any = None
    target_group: Any = None
    coords: Sequence[str] | None = None
    crs: Any = None
    label: str | None = None
    labels: Sequence[str] = ()  # of two dates, from which the label was made
    labelled: bool = True  # if not, the label is only kept from being a feature
    task: str | None = None  # as stated, or as the model fixes it
    likely_task: str | None = None  # for labels that could be either
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    predicted: str | None = None
    legend: Any = None
    colours: Any = None
    limits: Limits | None = None
    threshold: float | None = None
    case_weights: str | None = None
    group: str | None = None
    time: str | None = None
    target_time: Any = None
    folds: str | None = None
    design: StatedDesign = StatedDesign()
    nodata: Nodata = field(default_factory=Nodata)
    encoding: str | None = None
    unit: str | None = None
    zone_name: str | None = None
    sample_predictors: Any = None
    sample_values: str | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **settled: Any) -> Request:
        """Make one from a verb's `arguments`, except for the fields that the verb has `settled` itself."""
        stated = {entry.name: arguments[entry.name] for entry in fields(cls) if entry.name in arguments}
        stated |= settled
        stated["task"] = _stated_task(stated.get("task"), arguments.get("model"))
        stated["likely_task"] = _task_of_metric(arguments.get("metric"))
        stated["limits"] = read_limits(stated.get("limits"))
        stated["nodata"] = Nodata.read(stated.get("nodata"))
        return cls(**stated)

    def __post_init__(self) -> None:
        """A single name may stand for a list of one."""
        object.__setattr__(self, "features", None if self.features is None else as_names(self.features))
        object.__setattr__(self, "categorical", as_names(self.categorical))
        check_unit(self.unit)
        if self.sample_values is not None:
            object.__setattr__(
                self, "sample_values", choice(self.sample_values, SAMPLE_VALUES, "sample_values")
            )

    def columns(self) -> dict[str, str]:
        """The samples' columns that have a job other than being a feature, by the option that names each."""
        named = {
            "label": self.label,
            "predicted": self.predicted,
            "case_weights": self.case_weights,
            "group": self.group,
            "time": self.time,
            "folds": self.folds,
            "strata": self.design.column,
            "stratum_areas": self.design.area_column,
            "design_weights": self.design.weights,
        }
        return {option: name for option, name in named.items() if name is not None}
