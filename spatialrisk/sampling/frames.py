"""What a probability sample is drawn from: the strata of a map, an area, or an assessment's error map."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE, spread_over, square_metres
from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import overlap
from spatialrisk.io.stacks.stack import Band, Stack
from spatialrisk.metrics.metric import TRANSFORMS
from spatialrisk.models.encoding import level_name
from spatialrisk.progress import Progress
from spatialrisk.registry import METRICS, MOST_CLASSES, mapped_metric
from spatialrisk.results import lookup
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import metric_name
from spatialrisk.sampling.allocation import Strata
from spatialrisk.sampling.chances import Guide, dispersion_of
from spatialrisk.scans.census import Bands, Census, take_census
from spatialrisk.scans.strata import StratifiedMap
from spatialrisk.scans.targets import CELLS
from spatialrisk.study.design.sheet import NO_MAP
from spatialrisk.study.legends.pairs import read_pairs

CLASSES = "classes"
ONE_STRATUM = "all"
_USUAL_ACCURACY = 0.8
_MOST_GUESSED_CLASSES = 50
_VALUE_STRATA = 5
_POINTS_PER_STRATUM = 10
_CANDIDATES = 20  # for each point: more would spread the sample little better
_ENOUGH_CELLS = 5000  # of an assessment's own, in an area
_ERROR_BANDS = 4
_MOST_LABELLED = 0.5  # of the cells, for the rest to stand for the whole target


@dataclass(frozen=True, kw_only=True)
class SamplingFrame:
    kind: str
    names: list[str]  # of the strata
    strata: Strata  # whose deviations are in the units of the precision
    weight: float  # of the whole frame: its cells, or an area's size
    # From each stratum's points, a table of random cells: stratum, x, y, size (for the chance), area, and
    # maybe band (cells of one are kept together), mapped and target_row.
    candidates: Callable[[np.ndarray], pd.DataFrame]
    crs: CRS | None
    hectares: float | None
    cover: float
    figure: str  # whose standard error the precision is
    relative_to: str | None  # what it is a share of, if it is not in percentage points
    assumption: str
    map: str = NO_MAP
    n_checked: int = 0  # labels that earlier samples gave the assessment


def _one_stratum(deviation: float, cells: float) -> Strata:
    return Strata(shares=np.ones(1), deviations=np.array([deviation]), cells=np.array([cells]))


def _deviations(
    accuracy: Any, keys: list[tuple[str, str]], encoding: str | None = None
) -> tuple[np.ndarray, str]:
    """The standard deviation of a cell's being mapped rightly, for each class.

    `keys` holds each one's code and name, either of which will do.
    """
    stated = _USUAL_ACCURACY if accuracy is None else accuracy
    try:
        values = np.full(len(keys), float(stated))
        assumption = f"if {values[0]:.0%} of the map is right"
    except (TypeError, ValueError):
        pairs = read_pairs(stated, "accuracy", keys=[key for both in keys for key in both], encoding=encoding)
        known = {level_name(key): value for key, value in pairs.items()}
        if lacking := [name for code, name in keys if code not in known and name not in known]:
            raise InputError(
                f"accuracy= has no value for the class {', '.join(lacking[:8])}; give one for each class "
                "of the map, or one number for all."
            ) from None
        values = pd.to_numeric([known.get(code, known.get(name)) for code, name in keys], errors="coerce")
        assumption = "if the classes have the accuracies that were given"
    if not ((values > 0) & (values < 1)).all():
        raise InputError("Each value of accuracy= must lie between 0 and 1, such as 0.85.")
    return np.sqrt(values * (1 - values)), assumption


def read_strata(strata: int | str | None) -> int | str | None:
    if strata is None:
        return None
    if str(strata).lower() == CLASSES:
        return CLASSES
    if str(strata).lower() == "none":
        return 1
    if not (str(strata).isdigit() and 1 <= int(strata) <= MOST_CLASSES):
        raise InputError(f"strata= is classes, none, or a number of strata by value, not {strata!r}.")
    return int(strata)


def _holds_classes(band: Band, census: Census, strata: int | str | None) -> bool:
    """A wrong guess costs precision and no more, since any strata make a probability sample."""
    values = census.distinct
    if strata == CLASSES and len(values) > MOST_CLASSES:
        raise InputError(
            f"The map has over {MOST_CLASSES:,} distinct values, too many for classes; give strata= a number."
        )
    if strata not in (None, 1):
        return strata == CLASSES
    few = len(values) <= (MOST_CLASSES if band.thematic else _MOST_GUESSED_CLASSES)
    return few and (band.thematic or bool((values % 1 == 0).all()))


def _class_names(band: Band, codes: np.ndarray, legend: Any, encoding: str | None) -> dict[float, str]:
    if legend is None:
        return {code: band.classes.get(code) or level_name(code) for code in codes}
    names = read_pairs(legend, "legend", keys=codes, encoding=encoding)
    if lacking := [level_name(code) for code in codes if level_name(code) not in names]:
        raise InputError(
            f"legend= has no name for the map's value {', '.join(lacking[:8])}; add it, or declare it with "
            "nodata=."
        )
    return {code: level_name(names[level_name(code)]) for code in codes}


def _value_edges(values: np.ndarray, count: int) -> np.ndarray:
    """The edges of strata with about equal areas. Each edge is a value of the map, so that none is empty."""
    edges = np.quantile(values, np.arange(1, count) / count, method="higher")
    above = values[values > values.min()]  # a pile of zeros is a stratum of its own
    return np.unique(edges.clip(min=above.min())) if len(above) else np.empty(0)


def frame_of_map(
    stack: Stack,
    area: shapely.Geometry | None,
    *,
    strata: int | str | None,
    accuracy: Any,
    legend: Any,
    encoding: str | None,
    n: int | None,
    seed: int,
    progress: Progress,
) -> SamplingFrame:
    band = stack.bands[0]
    census = take_census(
        stack, area, CELLS, seed, partial(progress, "Reading the map"), Bands(listed=band.name)
    )
    values = census.values[band.name].to_numpy()
    if legend is not None:
        band = replace(band, thematic=True)
    is_classes = _holds_classes(band, census, strata)
    codes = np.sort(census.distinct)
    class_names = _class_names(band, codes, legend, encoding) if is_classes else {}
    if strata == 1:
        edges = np.empty(0)
        names = [ONE_STRATUM]
    elif is_classes:
        edges = codes[1:]
        names = list(class_names.values())
        # A legend may join several codes, which were still drawn apart.
        names = [
            f"{name} ({level_name(code)})" if names.count(name) > 1 else name
            for code, name in class_names.items()
        ]
    else:
        usual = _VALUE_STRATA if n is None else int(np.clip(n // _POINTS_PER_STRATUM, 1, _VALUE_STRATA))
        edges = _value_edges(values, int(strata or usual))
        names = [str(number) for number in range(1, len(edges) + 2)]

    progress("Counting the strata", 0)
    stratified = StratifiedMap(stack, area, edges)
    cells, areas = stratified.count()
    relative_to = None
    if is_classes:
        keys = [(level_name(code), name) for code, name in class_names.items()]
        deviations, assumption = _deviations(
            accuracy, [(ONE_STRATUM, ONE_STRATUM)] if strata == 1 else keys, encoding
        )
    elif accuracy is not None or legend is not None:
        option = "legend=" if accuracy is None else "accuracy="
        raise InputError(f"{option} is for a map of classes; leave it out, or set strata= to classes.")
    else:
        about_zero = values.min() < 0 < values.max() and abs(values.mean()) < values.std()
        relative_to = "the map's standard deviation" if about_zero else "it"
        deviations = np.full(len(names), 1 if about_zero else values.std() / (abs(values.mean()) or 1))
        assumption = "if the map's errors vary as much as its values do"

    def candidates(sizes: np.ndarray) -> pd.DataFrame:
        progress("Drawing the sample", 0)
        found = stratified.candidates(_CANDIDATES * sizes, cells, seed)
        mapped = found["mapped"]
        if is_classes:
            mapped = (
                mapped.map(class_names)
                if band.classes or legend is not None
                else pd.to_numeric(mapped, downcast="integer")
            )
        return found.assign(size=found["area"].clip(1e-9 * found["area"].max()), mapped=mapped)

    outline = stack.grid.outline()
    return SamplingFrame(
        kind="stratified by " + ("class" if is_classes else "value") if len(names) > 1 else "unstratified",
        names=names,
        strata=Strata(shares=areas / areas.sum(), deviations=deviations, cells=cells),
        weight=census.cells,
        candidates=candidates,
        crs=stack.grid.crs,
        hectares=areas.sum() / HECTARE if stack.grid.crs else None,
        cover=1 if area is None else min(overlap(area, outline, stack.grid.crs).area / outline.area, 1),
        figure="overall accuracy" if is_classes else "mean",
        relative_to=relative_to,
        assumption=assumption,
    )


def frame_of_area(
    shape: shapely.Geometry, area: shapely.Geometry | None, *, crs: CRS | None, accuracy: Any, seed: int
) -> SamplingFrame:
    reached = overlap(shape, area, crs)
    if not reached.area:
        raise InputError("The accessible area does not overlap the source; check area= and its CRS.")
    plane = Plane.around(crs, shapely.get_coordinates(reached))
    covered = square_metres(reached, plane)
    hectares = covered and covered / HECTARE
    deviations, assumption = _deviations(accuracy, [(ONE_STRATUM, ONE_STRATUM)])

    def candidates(sizes: np.ndarray) -> pd.DataFrame:
        xy = spread_over(reached, _CANDIDATES * sizes[0], plane, np.random.default_rng(seed))
        return pd.DataFrame(xy, columns=["x", "y"]).assign(stratum=0, size=1.0, area=1.0)

    return SamplingFrame(
        kind="unstratified",
        names=[ONE_STRATUM],
        strata=_one_stratum(deviations[0], np.inf),
        weight=hectares or reached.area,
        candidates=candidates,
        crs=crs,
        hectares=hectares,
        cover=reached.area / shape.area,
        figure="overall accuracy",
        relative_to=None,
        assumption=assumption,
    )


def guide_of(record: Record, expected: np.ndarray) -> Guide:
    row = METRICS.get(record.metric)
    pooled = record.pooled.dropna(subset="expected_loss")
    columns = (pooled[name].to_numpy() for name in ("loss", "expected_loss", "weight"))
    return Guide(
        expected=expected, binary=bool(row and row.loss == "zero_one"), dispersion=dispersion_of(*columns)
    )


def _cells_to_draw(
    assessment: Assessment, area: shapely.Geometry | None, seed: int
) -> tuple[pd.DataFrame, float]:
    if assessment.cells["expected_loss"].isna().any() or not assessment.facts.has_target:
        raise InputError(
            "This result has no target to draw from; assess again with target= or map_raster=, or give the "
            "map itself."
        )
    cells, n_cells = lookup.of_cells(assessment).draw(area, seed)
    if area is not None and len(cells) < _ENOUGH_CELLS:
        cells, n_cells = lookup.of_maps(assessment).draw(area, seed)
    if cells.empty:
        raise InputError("The accessible area holds no cell of the target; check area= and its CRS.")
    return cells, n_cells


def frame_of_assessment(assessment: Assessment, area: shapely.Geometry | None, *, seed: int) -> SamplingFrame:
    """The cells that stand for the target, which are a random sample of it, but for those with a label."""
    cells, n_cells = _cells_to_draw(assessment, area, seed)
    is_labelled = lookup.labelled_in(assessment).holds(cells)
    if is_labelled.all():
        raise InputError("Every cell that could be drawn is labelled already; enlarge the target or area=.")
    if is_labelled.mean() > _MOST_LABELLED:
        n_cells *= 1 - is_labelled.mean()
    cells = cells[~is_labelled].reset_index(drop=True)
    guide = guide_of(assessment, cells["expected_loss"].to_numpy())
    deviation = guide.deviation
    if not guide.binary:
        row = METRICS.get(assessment.metric)
        transform = TRANSFORMS[row.transform if row else "identity"]
        mean = float(guide.expected.mean())
        deviation *= transform.derivative(mean) / (abs(transform.figure(mean)) or 1)
    mapped = cells.pop("prediction")
    if names := assessment.facts.class_names:
        mapped = mapped.map(dict(enumerate(names)))
    bands = (pd.Series(guide.expected).rank(pct=True) * _ERROR_BANDS).apply(np.ceil)
    table = cells.assign(stratum=0, size=guide.sizes, area=1.0, band=bands)
    cover = min(n_cells / assessment.facts.target_size, 1)
    hectares = assessment.facts.hectares
    return SamplingFrame(
        kind="guided by the error map",
        names=[ONE_STRATUM],
        strata=_one_stratum(deviation, len(cells)),
        weight=n_cells,
        candidates=lambda sizes: table if mapped.isna().all() else table.assign(mapped=mapped),
        crs=assessment.cells.crs,
        hectares=hectares and hectares * cover,
        cover=cover,
        figure=metric_name(mapped_metric(assessment.metric)),
        relative_to=None if guide.binary else "it",
        assumption="from these labels alone, if the error map is right",
        map=lookup.fingerprint(assessment),
        n_checked=assessment.facts.n_checked,
    )
