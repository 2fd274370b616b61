"""Maps of species, from records of their presence alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    LayerLike,
    Model,
    NodataLike,
    RasterLike,
    TargetLike,
    as_seed,
)
from spatialrisk.conclusion.species import Choices, Landscape, map_one
from spatialrisk.declarations.species import MAP_ALL_SPECIES, MAP_SPECIES
from spatialrisk.errors import InputError
from spatialrisk.io.stacks.chunks import map_chunks
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import MOST_SPECIES
from spatialrisk.results.species import SpeciesMap
from spatialrisk.results.species_set import SpeciesMaps
from spatialrisk.risk.intervals import check_level
from spatialrisk.study.downloads import check_one_species
from spatialrisk.study.occurrences import PRESENCES, Occurrences, read_occurrences
from spatialrisk.study.request import Request


@MAP_SPECIES.documents
def map_species(
    presences: LayerLike,
    target: TargetLike,
    *,
    target_group: LayerLike | None = None,
    species: str | None = None,
    effort: RasterLike | None = None,
    model: str | Model | None = None,
    threshold: str | float = "max_sss",
    area: AreaLike | None = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    level: float = 0.9,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> SpeciesMap:
    """Map a species' relative suitability, and estimate the AUC that an independent survey would find.

    Example:
        >>> import pandas as pd
        >>> cells = pd.DataFrame({"heat": [number / 10 for number in range(300)]})
        >>> found = map_species(cells[200:260:2], cells)
        >>> found.verdict, found.predict()["in_range"][[20, 230]].tolist()
        ('caution', [0, 1])
    """
    check_level(level)
    if target_group is not None and effort is not None:
        raise InputError("target_group= and effort= both say where people looked; give one of them.")
    if species is not None and target_group is None:
        raise InputError(
            "species= names a column of the target group; pass it with target_group=. To map each species of "
            "one file, use map_all_species (--all)."
        )
    request = Request.of(locals(), label=species)
    choices = Choices.of(model, threshold, level)
    seed = as_seed(random_state)
    occurrences = read_occurrences(presences, target, request, effort=effort, seed=seed, progress=progress)
    own = occurrences.layer[occurrences.layer["source"] == PRESENCES]
    check_one_species(own["species"])
    used = occurrences.used
    progress("Training", 0)
    with serial_blas():
        landscape = Landscape.of(
            occurrences, None if target_group is None else used[used["source"] != PRESENCES]
        )
        return map_one(landscape, own, choices)


def _attempt(landscape: Landscape, choices: Choices, name: str) -> SpeciesMap | str:
    """The species' map, or why it has none."""
    layer = landscape.occurrences.layer
    try:
        return map_one(landscape, layer[layer["species"] == name], choices)
    except InputError as error:
        return str(error)


def _names(occurrences: Occurrences, column: str) -> list[str]:
    names = sorted(occurrences.layer["species"].dropna().unique())
    if len(names) < 2:
        raise InputError(f"The column {column!r} names fewer than two species; for one, use map_species.")
    if len(names) > MOST_SPECIES:
        raise InputError(
            f"The column {column!r} names {len(names):,} species, over the limit of {MOST_SPECIES}; map them "
            "in groups that the same people record."
        )
    return names


@MAP_ALL_SPECIES.documents
def map_all_species(
    records: LayerLike,
    target: TargetLike,
    *,
    species: str,
    model: str | Model | None = None,
    threshold: str | float = "max_sss",
    area: AreaLike | None = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    level: float = 0.9,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> SpeciesMaps:
    """Map each species of a file, with the rest as its target group. A Dask client, if there is one, is used.

    Example:
        >>> import pandas as pd
        >>> cells = pd.DataFrame({"heat": [number / 10 for number in range(300)]})
        >>> records = cells[::4].assign(name=["fir"] * 36 + ["oak"] * 37 + ["palm"] * 2)
        >>> list(map_all_species(records, cells, species="name"))
        ['fir', 'oak']
    """
    check_level(level)
    request = Request.of(locals(), label=species)
    choices = Choices.of(model, threshold, level)
    seed = as_seed(random_state)
    occurrences = read_occurrences(records, target, request, effort=None, seed=seed, progress=progress)
    names = _names(occurrences, species)
    landscape = Landscape.of(occurrences, occurrences.used)
    attempt = partial(_attempt, landscape, choices)
    maps = {}
    errors = {}
    outcomes = map_chunks(attempt, names) if choices.thread_safe else map(attempt, names)
    for done, (name, outcome) in enumerate(zip(names, outcomes, strict=True), 1):
        if isinstance(outcome, str):
            errors[name] = outcome
        else:
            maps[name] = replace(outcome, _setting=landscape.setting)  # and not a cluster's copy of it
        progress("Mapping the species", done / len(names))
    if not maps:
        raise InputError(f"No species could be mapped. For {names[0]}: {errors[names[0]]}")
    return SpeciesMaps(maps, errors)
