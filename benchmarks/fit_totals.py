"""The settings of the joint model of a map's errors, scored on the means and the errors of zones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from cases import zone_numbers
from common import by_area, show

from spatialrisk.cells.error import Surfaces
from spatialrisk.risk.fitted import FIELD, FieldSettings
from spatialrisk.totals.model_means import Cells, ModelMeans
from spatialrisk.totals.zone_error import ZoneLoss, loss_variance
from spatialrisk.validation.heldout import HeldOut

LEVEL = 0.9
_SIDES = {"whole": 1, "3 × 3": 3, "12 × 12": 12}  # of the grids of zones
_ZONES, _ZONE_CELLS = 9, 3000
_DRAWS = 200
_STEP = 1.5
_TOLERANCE = 1  # points of coverage
VARIANTS = [
    FIELD,
    *(
        FIELD._replace(**{name: getattr(FIELD, name) * factor})
        for name in ("spread", "reach", "correction", "far", "picked")
        for factor in (1 / _STEP, _STEP)
    ),
]
HARDNESSES = [FIELD.hardness * factor for factor in (1 / _STEP, 1, _STEP)]


def _parts(xy: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    for kind, side in _SIDES.items():
        numbers = zone_numbers(xy, side)
        for number in rng.permutation(np.unique(numbers))[:_ZONES]:
            yield kind, np.flatnonzero(numbers == number)


def _scored(truth: np.ndarray, low: np.ndarray, high: np.ndarray) -> dict[str, float]:
    miss = np.abs(truth - np.clip(truth, low, high))
    return {"covered": 100 * np.mean(miss < 1e-9), "score": np.mean(high - low + 2 / (1 - LEVEL) * miss)}


def zone_scores(
    held: HeldOut, surfaces: Surfaces, model: ModelMeans, y: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the means under each of the `VARIANTS`, in units of the labels' SD; and of the zones' errors."""
    target = Cells.of_target(held, surfaces)
    variants = {settings: model.settled(target, settings) for settings in VARIANTS}
    classes = model.quantities.n_classes
    values = y[:, None] == np.arange(classes) if classes else y[:, None]
    unit = 1 if classes else y.std()
    true_losses = surfaces.at.metric.loss(y, held.at_cells)
    means = []
    errors = []
    for kind, at in _parts(target.xy):
        cells = target.at(at if kind == "whole" else at[:_ZONE_CELLS])
        mapped = model.quantities.of_cells(held.at_cells[at], len(at))
        mean = model.mean(cells, mapped)
        truth = values[at].mean(axis=0) / unit
        part = 50 if classes else 100  # half the classes' summed misses is the share that is misplaced
        misses = {
            "off": part * np.abs(mean / unit - truth).sum(),
            "map off": part * np.abs(mapped.as_it_stands / unit - truth).sum(),
        }
        probes = model.probes(cells)
        for settings, own in variants.items():
            found = model.scale.around(mean, np.sqrt(own.variances(probes, mapped).total), LEVEL)
            scores = _scored(truth, found.low / unit, found.high / unit)
            means.append({"kind": kind, "variant": VARIANTS.index(settings)} | scores | misses)
        losses = cells.table["expected_loss"].to_numpy()
        joint = variants[FIELD].joint
        loss = ZoneLoss(
            mean=losses.mean(),
            variance=loss_variance(joint, losses, cells.xy, np.ones(len(losses)), binary=bool(classes)),
            whole=(surfaces.standard.mean, *surfaces.standard.interval),
            part=len(at) / len(y),
            binary=bool(classes),
        )
        for hardness in HARDNESSES if kind != "whole" else ():
            covered = _scored(true_losses[at].mean(), *loss.interval(LEVEL, hardness))["covered"]
            errors.append({"kind": kind, "variant": hardness, "covered": covered})
    return tuple(
        pd.DataFrame(rows).groupby(["kind", "variant"]).mean().reset_index() for rows in (means, errors)
    )


def covers_high_share(held: HeldOut, model: ModelMeans, cells: Cells, y: np.ndarray) -> float:
    """Whether the middle draws hold the target's share above the samples' upper quartile, as 0 or 100."""
    if model.quantities.n_classes:
        return np.nan
    quartile = np.quantile(held.survey.y, 0.75)
    draws = model.joint.draw(model.values(cells), cells.xy, np.arange(len(y)), draws=range(_DRAWS), seed=0)
    ends = np.quantile((draws > quartile).mean(axis=0), [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return _scored(np.mean(y > quartile), *ends)["covered"]


def _stacked(results: pd.DataFrame, part: int) -> pd.DataFrame:
    facts = results[["area", "fold", "design", "power"]].to_dict("records")
    tables = [zones[part].assign(**own) for zones, own in zip(results["zones"], facts, strict=True)]
    return pd.concat(tables, ignore_index=True)


def _best_variant(means: pd.DataFrame) -> int:
    """The least interval score among those that cover, with each task, design and size of zone alike."""
    scores = np.log(means.pivot_table("score", ["power", "design", "kind"], "variant")).mean()
    shortfall = (100 * LEVEL - _TOLERANCE - means.groupby("variant")["covered"].mean()).clip(0)
    return int((scores + shortfall).idxmin())


def _best_hardness(errors: pd.DataFrame) -> float:
    return float((errors.groupby("variant")["covered"].mean() - 100 * LEVEL).abs().idxmin())


def report(results: pd.DataFrame) -> FieldSettings:
    """One step of a coordinate search, and how each fold is covered under the choice of the other folds."""
    chosen = []
    for part, best, title in ((0, _best_variant, "Means"), (1, _best_hardness, "The zones' errors")):
        table = _stacked(results, part)
        by_fold = {fold: best(table[table["fold"] != fold]) for fold in table["fold"].unique()}
        own = table[table["variant"] == table["fold"].map(by_fold)]
        for keys in (["power", "kind"], ["design", "kind"]):
            covered = own.groupby(keys)[list(own)].apply(by_area, "covered")
            show(f"{title}: percent covered, by {keys[0]}", covered.unstack())
        show(f"{title}: percent covered", own.groupby("kind")[list(own)].apply(by_area, "covered").to_frame())
        chosen.append(best(table))
    amounts = results.dropna(subset="high share")
    covered = amounts.groupby("design")[list(amounts)].apply(by_area, "high share")
    covered["all"] = by_area(amounts, "high share")
    show("The share above the upper quartile: percent covered by the draws", covered.to_frame())
    return VARIANTS[chosen[0]]._replace(hardness=chosen[1])
