"""What a probability sample gives: alone through `assess`, and joined through `verify`.

python benchmarks/verification.py [--seeds N] [--cases design zeros verify]
"""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from cases import Case, assessed, suite_cases, wide_cases, zone_numbers
from common import by_area, each, show
from scipy.ndimage import gaussian_filter

import spatialrisk as sr
from spatialrisk.models.encoding import level_name
from spatialrisk.risk.design import Design
from spatialrisk.sampling.allocation import Strata
from spatialrisk.sampling.chances import inclusion_probabilities, pivotal_sample
from spatialrisk.totals.design_means import LEAST_DRAWS, DesignMeans
from spatialrisk.totals.means import Mapped, Scale

LEVEL = 0.9
LABELS = 50
_CASES = ("design", "zeros", "verify")
_DRAWS = 8  # of labels for `verify`, in each case
_DESIGN_DRAWS, _DESIGN_SIZES = 40, (50, 200)


def _truth(case: Case, found: sr.Assessment) -> tuple[np.ndarray, np.ndarray]:
    """The target's labels and predictions. A class is its position, and one that the map lacks comes last."""
    labels = case.task().target["label"]
    if found.classes is None:
        return labels.to_numpy(float), found.cells["prediction"].to_numpy()
    names = pd.Index([*found.classes.index, *labels.map(level_name).unique()]).unique()
    return names.get_indexer(labels.map(level_name)), names.get_indexer(found.cells["prediction"])


def _error(y: np.ndarray, predicted: np.ndarray, is_classes: bool) -> float:
    return float(np.mean(y != predicted) if is_classes else np.sqrt(np.mean((y - predicted) ** 2)))


def verified(case: Case, draws: int = _DRAWS) -> pd.DataFrame:
    """A row for each draw. Means are off in units of the labels' SD, and shares by half their sum."""
    task = case.task()
    first = assessed(case)
    y, predicted = _truth(case, first)
    truth = _error(y, predicted, task.classification)
    values = pd.DataFrame(np.eye(y.max() + len(first.totals))[y] if task.classification else y)
    zones = zone_numbers(task.target[["x", "y"]].to_numpy(), 3).astype(str)
    true_means = pd.concat([values.mean().to_frame("all").T, values.groupby(zones).mean()])

    def of_totals(found: sr.Assessment) -> pd.DataFrame:
        width = (first.totals["zone"] == "all").sum()
        totals = found.totals.dropna(subset="mean").groupby("zone").head(width)
        true = true_means.loc[totals["zone"].unique()].to_numpy()[:, :width].ravel()
        return (
            totals.assign(
                off=100 * (totals["mean"] - true).abs() * (width / 2 if task.classification else 1 / y.std()),
                covered=100.0 * ((totals["low"] - 1e-9 <= true) & (true <= totals["high"] + 1e-9)),
            )
            .groupby(totals["zone"] == "all")[["off", "covered"]]
            .mean()
        )

    rows = []
    for draw in range(draws):
        seed = draws * (case.seed * 100 + case.number) + draw
        points = sr.design_sample(first, n=LABELS, random_state=seed)
        points["label"] = task.target["label"].to_numpy()[points["target_row"] - 1]
        found = sr.verify(first, points, label="label")
        at_random = np.random.default_rng(seed).choice(len(y), LABELS, replace=False)
        figures = found.table["estimate"].to_dict()
        figures["random"] = _error(y[at_random], predicted[at_random], task.classification)
        row: dict[str, Any] = {name: 100 * abs(figure / truth - 1) for name, figure in figures.items()}
        row |= {
            f"{name} covers": 100.0 * (own["low"] <= truth <= own["high"])
            for name, own in found.table.iterrows()
        }
        after, before = of_totals(found), of_totals(first)
        row |= {
            "contradicted": 100.0 * found.diagnostics["contradicted"],
            "mean off": after["off"][True],
            "first mean off": before["off"][True],
            "mean covered": after["covered"][True],
            "zones off": after["off"][False],
            "first zones off": before["off"][False],
            "zones covered": after["covered"][False],
            "verdict": found.verdict,
        }
        rows.append(row)
    return pd.DataFrame(rows).assign(area=task.name, design=task.design, task=first.task)


def _draw(
    strata: np.ndarray, along: np.ndarray, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, Design]:
    """As `design_sample` draws from a map, whose cells these targets list in a table."""
    cells = np.bincount(strata)
    shares = cells / cells.sum()
    sizes = Strata(shares=shares, deviations=np.ones(len(cells)), cells=cells).allocate(n, "neyman", None)
    chosen = []
    for stratum, size in enumerate(sizes):
        candidates = rng.permutation(np.flatnonzero(strata == stratum))[: 20 * size]
        candidates = candidates[np.argsort(along[candidates])]
        chosen.append(
            candidates[pivotal_sample(inclusion_probabilities(np.ones(len(candidates)), size), rng)]
        )
    at = np.concatenate(chosen)
    weights = (shares / sizes)[strata[at]]
    return at, Design("weighted", shares=weights, strata=strata[at], names=list(cells), units=np.arange(n))


def designed(case: Case) -> pd.DataFrame:
    """A row for each draw: what it covers, and its squared miss over the variance of a plain mean."""
    found = assessed(case)
    y, predicted = _truth(case, found)
    size = None if found.classes is None else max(y.max(), predicted.max()) + 1
    true, mapped = (np.eye(size)[each] if size else each[:, None] for each in (y, predicted))
    losses = (y != predicted) * 1.0 if size else (y - predicted) ** 2
    by_value = np.searchsorted(np.quantile(predicted, [0.2, 0.4, 0.6, 0.8]), predicted, side="right")
    strata = np.unique(predicted if size else by_value, return_inverse=True)[1]
    along = found.cells.hilbert_distance().to_numpy()
    xy = found.cells.get_coordinates().to_numpy()
    zones = zone_numbers(xy, 3)
    rng = np.random.default_rng([case.seed, case.number])
    rows = []
    for n in _DESIGN_SIZES:
        for kind in ("simple random", "design_sample") * _DESIGN_DRAWS:
            at = rng.choice(len(y), n, replace=False)
            design = Design(
                kind, shares=np.full(n, 1 / n), strata=np.zeros(n, int), names=["all"], units=np.arange(n)
            )
            if kind == "design_sample":
                at, design = _draw(strata, along, n, rng)
            means = DesignMeans(
                design=design,
                y=y[at],
                predicted=predicted[at],
                n_classes=size,
                scale=Scale(is_share=bool(size)),
                level=LEVEL,
            )

            def scored(
                cells: np.ndarray, means: DesignMeans = means, at: np.ndarray = at
            ) -> tuple[float, float]:
                aid = Mapped(mapped[cells].mean(axis=0), np.zeros(size or 1))
                value, low, high, _ = means(None if size and cells.all() else aid, cells[at])
                truth = true[cells].mean(axis=0)
                return 100 * np.mean((low - 1e-9 <= truth) & (truth <= high + 1e-9)), np.sum(
                    (value - truth) ** 2
                )

            covered, squared = scored(np.ones(len(y), bool))
            low, high = design.ratio(losses[at], level=LEVEL).interval
            zone = zones == rng.choice(zones)
            rows.append(
                {
                    "kind": kind,
                    "n": n,
                    "covered": covered,
                    "zone covered": scored(zone)[0] if zone[at].sum() >= LEAST_DRAWS else np.nan,
                    "error covered": 100.0 * (low <= losses.mean() <= high),
                    "variance": squared / (true.var(axis=0).sum() / n * (1 - n / len(y))),
                }
            )
    task = case.drawn()
    return pd.DataFrame(rows).assign(area=task.name, design=task.design, task=found.task)


def mostly_zero(seed: int) -> pd.DataFrame:
    """Emissions in patches on 2% of the cells, mapped with clumped errors, in five strips and at 95%."""
    rng = np.random.default_rng(seed)
    side = 200
    loss, noise = (gaussian_filter(rng.normal(size=(side, side)), 2) for _ in range(2))
    blurred = loss + (0.2, 0.5)[seed % 2] * noise
    truth = (loss > np.quantile(loss, 0.98)) * rng.lognormal(5, 0.5, loss.shape)
    mapped = (blurred > np.quantile(blurred, 0.98)) * rng.lognormal(5, 0.2, loss.shape)
    steps = np.arange(side) + 0.5
    raster = xr.DataArray(mapped, {"y": steps[::-1], "x": steps}, name="emitted")
    edges = np.linspace(0, side, 6)
    zones = gpd.GeoDataFrame(geometry=shapely.box(edges[:-1], 0, edges[1:], side))
    points = sr.design_sample(raster, n=400, random_state=seed)
    points["true"] = truth[(side - points.geometry.y).astype(int), points.geometry.x.astype(int)]
    totals = sr.assess(points, label="true", map_raster=raster, zones=zones, level=0.95, compare=False).totals
    true = pd.Series([truth.mean(), *truth.reshape(side, 5, -1).mean(axis=(0, 2))])
    covered = 100.0 * true.between(totals["low"], totals["high"])
    widths = (totals["high"] - totals["low"]) / true.clip(lower=1e-9)
    return pd.DataFrame({"whole": totals["zone"] == "all", "covered": covered, "width over truth": widths})


def _by_area(table: pd.DataFrame) -> pd.Series:
    return pd.Series({name: by_area(table, name) for name in table.select_dtypes(float)})


def show_verified(table: pd.DataFrame) -> None:
    show(
        "Percent off, and percent covered",
        pd.DataFrame({"all": _by_area(table)}).join(table.groupby("task")[list(table)].apply(_by_area).T),
    )
    means = table.groupby("area")[["joined", "random", "first"]].mean()
    for other in ("random", "first"):
        ratio = means["joined"].mean() / means[other].mean()
        error = (means["joined"] - ratio * means[other]).sem() / means[other].mean()
        print(f"Joined over {other}: {ratio:.2f} ± {error:.2f}")
    show("By design", table.groupby("design")[["joined", "first", "joined covers", "contradicted"]].mean())
    far_off = (table["joined"] > 25).groupby(table["verdict"]).agg(["size", "mean"])
    show("The share that is over 25% off, by verdict", far_off)


def show_designed(table: pd.DataFrame) -> None:
    coverage = table.drop(columns="variance")
    show(
        "Design-based: percent covered",
        coverage.groupby(["task", "kind", "n"])[list(coverage)].apply(_by_area),
    )
    variances = table.pivot_table("variance", index=["task", "area"], columns=["kind", "n"])
    show("The labels without the map that one label is worth", 1 / variances)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--cases", nargs="+", choices=_CASES, default=_CASES)
    options = parser.parse_args()
    cases = list(wide_cases(range(options.seeds)))
    if "design" in options.cases:
        show_designed(pd.concat(each(designed, cases, "Drawing")))
    if "zeros" in options.cases:
        table = pd.concat(each(mostly_zero, range(100), "Emitting"))
        show("An amount that is 0 in 98% of the cells", table.groupby("whole").agg(["mean", "sem", "median"]))
    if "verify" in options.cases:
        show_verified(pd.concat(each(verified, cases, "Verifying"), ignore_index=True))
        *_, georgia = suite_cases(0)
        repeats = each(partial(verified, draws=200), [georgia], "Georgia")
        show("From Washington to Georgia", repeats[0].select_dtypes(float).mean().to_frame("mean"))


if __name__ == "__main__":
    main()
