"""What a probability sample is drawn from, such as an area or an assessment's error map."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE, spread_over, square_metres
from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import overlap
from spatialrisk.metrics.metric import TRANSFORMS
from spatialrisk.registry import METRICS, mapped_metric
from spatialrisk.results import lookup
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import metric_name
from spatialrisk.sampling.allocation import Strata
from spatialrisk.sampling.chances import Guide, dispersion_of
from spatialrisk.scans.dates import as_transition
from spatialrisk.study.design.sheet import NO_MAP
from spatialrisk.study.legends.pairs import read_pairs

ONE_STRATUM = "all"
_USUAL_ACCURACY = 0.8
CANDIDATES = 20  # for each point: more would spread the sample little better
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
    has_focus: bool = False
    n_checked: int = 0  # labels that earlier samples gave the assessment


def _one_stratum(deviation: float, cells: float) -> Strata:
    return Strata(shares=np.ones(1), deviations=np.array([deviation]), cells=np.array([cells]))


def expected_accuracies(
    accuracy: Any, keys: list[tuple[str, str]], encoding: str | None = None
) -> tuple[np.ndarray, str]:
    """The chance that a cell is mapped rightly, for each class; and that assumption in words.

    `keys` holds each one's code and name, either of which will do.
    """
    stated = _USUAL_ACCURACY if accuracy is None else accuracy
    try:
        values = np.full(len(keys), float(stated))
        assumption = f"if {values[0]:.0%} of the map is right"
    except (TypeError, ValueError):
        pairs = read_pairs(stated, "accuracy", keys=[key for both in keys for key in both], encoding=encoding)
        known = {as_transition(key): value for key, value in pairs.items()}
        if lacking := [name for code, name in keys if code not in known and name not in known]:
            raise InputError(
                f"accuracy= has no value for the class {', '.join(lacking[:8])}; give one for each class "
                "of the map, or one number for all."
            ) from None
        values = pd.to_numeric([known.get(code, known.get(name)) for code, name in keys], errors="coerce")
        assumption = "if the classes have the accuracies that were given"
    if not ((values > 0) & (values < 1)).all():
        raise InputError("Each value of accuracy= must lie between 0 and 1, such as 0.85.")
    return values, assumption


def frame_of_area(
    shape: shapely.Geometry, area: shapely.Geometry | None, *, crs: CRS | None, accuracy: Any, seed: int
) -> SamplingFrame:
    reached = overlap(shape, area, crs)
    if not reached.area:
        raise InputError("The accessible area does not overlap the source; check area= and its CRS.")
    plane = Plane.around(crs, shapely.get_coordinates(reached))
    covered = square_metres(reached, plane)
    hectares = covered and covered / HECTARE
    (right,), assumption = expected_accuracies(accuracy, [(ONE_STRATUM, ONE_STRATUM)])

    def candidates(sizes: np.ndarray) -> pd.DataFrame:
        xy = spread_over(reached, CANDIDATES * sizes[0], plane, np.random.default_rng(seed))
        return pd.DataFrame(xy, columns=["x", "y"]).assign(stratum=0, size=1.0, area=1.0)

    return SamplingFrame(
        kind="unstratified",
        names=[ONE_STRATUM],
        strata=_one_stratum(np.sqrt(right * (1 - right)), np.inf),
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
