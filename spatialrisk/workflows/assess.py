"""The main job: a map's error over its whole target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.registry import METHODS, METRICS, MODELS, SPLITTERS, choice
from spatialrisk.risk.intervals import check_level
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.scales import MOST_REFITS, check_refits
from spatialrisk.workflows.assessment import Assessment
from spatialrisk.workflows.columns import names
from spatialrisk.workflows.conclusion import conclude
from spatialrisk.workflows.design import Statement, make_design
from spatialrisk.workflows.evaluation import Evaluation
from spatialrisk.workflows.inputs import as_seed, open_inputs, with_label
from spatialrisk.workflows.predictions import Given, Refitted
from spatialrisk.workflows.progress import Progress, silent
from spatialrisk.workflows.schema import Roles
from spatialrisk.workflows.study import prepare
from spatialrisk.workflows.target import MAPPED


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    """Refuse what can be refused before any file is read."""
    sources = [
        flag
        for flag, name in (("--model", "model"), ("--predicted", "predicted"), ("--map", "map_raster"))
        if options[name] is not None
    ]
    if len(sources) > 1:
        raise InputError(f"{' and '.join(sources)} each say where the predictions come from; give only one.")
    refitted = sources in ([], ["--model"])
    for name in ("legend", "training"):
        if refitted and options[name] is not None:
            raise InputError(
                f"--{name} describes predictions made elsewhere; pass it with --predicted or --map."
            )
    if isinstance(options["strata"], str) and options["strata"] == "map" and sources != ["--map"]:
        raise InputError(
            "--strata map takes the strata from the map; pass --map, or name a column or raster."
        )
    check_level(options["level"])
    check_refits(options["max_refits"])
    for name, known in (
        ("method", METHODS),
        ("metric", METRICS),
        ("model", MODELS),
        ("threshold_folds", SPLITTERS),
    ):
        if isinstance(options[name], str) or (name == "method" and not hasattr(options[name], "fit")):
            options[name] = choice(options[name], known, f"--{name.replace('_', '-')}")
    if options["pca"] is not None and options["method"] == "auto":
        raise InputError("--pca is for the weighting methods; name one, such as --method kmm.")
    model = "forest" if refitted and options["model"] is None else options["model"]
    return options | {"model": model, "random_state": as_seed(options["random_state"])}


def assess(
    samples: Any,
    target: Any = None,
    *,
    label: str | np.ndarray,
    model: Any = None,
    predicted: str | None = None,
    map_raster: Any = None,
    legend: Any = None,
    training: Any = None,
    area: Any = None,
    zones: Any = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    task: str | None = None,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    group: str | None = None,
    time: str | None = None,
    target_time: Any = None,
    strata: Any = None,
    stratum_areas: Any = None,
    design_weights: str | None = None,
    simple_random: bool = False,
    method: Any = "auto",
    pca: float | None = None,
    compare: bool = True,
    metric: Any = None,
    level: float = 0.9,
    max_refits: int = MOST_REFITS,
    threshold_folds: str = "knndm",
    parallel: bool = True,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Assessment:
    """Estimate the error, over `target`, of a model fitted on all of `samples`, or of a finished map.

    samples: labelled points or polygons, as a path or a (Geo)DataFrame.
    target: rasters (paths or xarray), or points or a table with the same feature columns.
    label: the samples' column that holds the truth.
    model, predicted, map_raster: where predictions come from. A scikit-learn style model or its
        name (a forest by default), a column of held-out predictions, or a finished map.

    docs/reference.md describes every option.

    >>> import spatialrisk as sr
    >>> drawn = sr.synthetic.scenario("extrapolation", n=300)
    >>> found = assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
    >>> found.estimate > found.naive
    True
    """
    samples, label = with_label(samples, label)
    options = _checked({name: value for name, value in locals().items() if name != "progress"})
    statement, seed = Statement(strata, stratum_areas, design_weights, simple_random), options["random_state"]
    if statement and target is None and map_raster is None and area is None and statement.raster is None:
        # A probability sample needs no target, and must not lose rows to gaps in columns that it never uses.
        target, features = samples, features or names(predicted) or None
    if area is not None and stratum_areas is not None:
        raise InputError(
            "--stratum-areas already fixes the target; leave out --area, or give --strata a raster."
        )
    extras = {
        "area": area,
        "map_raster": map_raster,
        "strata": statement.raster,
        "training": training,
        "zones": zones,
    }
    roles = Roles(label, features, categorical, predicted, group, time, target_time, statement.columns())
    inputs = open_inputs(samples, target, coords=coords, crs=crs, categorical=roles.categorical, **extras)
    study = prepare(
        inputs,
        roles,
        task=task,
        model=model,
        metric=metric,
        tally=statement.tally,
        only_in_area=bool(statement),
        seed=seed,
        progress=progress,
    )
    measure = Metric.resolve(metric, study.survey.classes is not None)
    design, stratum_names = make_design(statement, study) if statement else (None, [])
    column = MAPPED if inputs.map else predicted
    source = (
        Given.of(study, column, legend) if column else Refitted.of(study, model, seed, parallel, progress)
    )
    return conclude(Evaluation(inputs, study, source, measure, options, progress), design, stratum_names)
