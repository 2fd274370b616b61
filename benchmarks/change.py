"""Change between two dates, and two maps on one sample: coverage, widths, the gain of a focus, and memory.

python benchmarks/change.py [--draws 100] [--parts areas amounts focus pairs memory]

The true maps are degraded with clumped errors, anew for each draw.
"""

from __future__ import annotations

import argparse
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import rioxarray  # noqa: F401  It gives arrays their `rio`.
import shapely
import xarray as xr
from common import SHARED, each, isolated, show, timed
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

import spatialrisk as sr

POINTS = 500
CLASSES = {"guadeloupe": {1: "forest", 0: "other"}, "plum_island": {1: "forest", 2: "built", 3: "other"}}
AMOUNTS = ("istria", "pennsylvania")
FOCUS = "forest -> *"
LOSS, REGROWTH = (300, 30), (-60, 15)  # factors, with their standard errors
_CELL = 30
_WEST = 500_000


class Pair(NamedTuple):
    before: np.ndarray
    after: np.ndarray


@cache
def truth(area: str) -> Pair:
    table = pd.read_parquet(SHARED / "data/two_dates" / area / "table.parquet")
    steps = [np.diff(np.unique(table[axis].round(-1))) for axis in "yx"]
    if area == "istria":  # its cells lie on a slanted lattice
        steps = [[1000], [1000]]
    down, across = (
        ((table[axis] - table[axis].min()) / np.median(own)).round().astype(int)
        for axis, own in zip("yx", steps, strict=True)
    )
    values = np.full((2, down.max() + 1, across.max() + 1), np.nan)
    values[:, down, across] = table[["before", "after"]].to_numpy().T
    return Pair(*values)


def raster(values: np.ndarray) -> xr.DataArray:
    y, x = (_CELL * (np.arange(size) + 0.5) for size in values.shape)
    return xr.DataArray(values, {"y": y, "x": _WEST + x}, name="map").rio.write_crs(32632)


def at(points: gpd.GeoDataFrame, values: np.ndarray) -> np.ndarray:
    return values[
        (points.geometry.y // _CELL).astype(int), ((points.geometry.x - _WEST) // _CELL).astype(int)
    ]


def field(shape: tuple[int, ...], width: float, rng: np.random.Generator) -> np.ndarray:
    noise = gaussian_filter(rng.normal(size=shape), width)
    return noise / noise.std()


def clumps(among: np.ndarray, count: float, rng: np.random.Generator, width: float = 3) -> np.ndarray:
    """So many of the cells `among`, in clumps."""
    scores = field(among.shape, width, rng)
    return among & (scores > np.quantile(scores[among], max(1 - count / among.sum(), 0)))


def spoilt(values: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A map of classes with that share of its cells wrong."""
    known = np.isfinite(values)
    codes = np.unique(values[known])
    wrong = clumps(known, share * known.sum(), rng)
    others = codes[(np.searchsorted(codes, values) + rng.integers(1, len(codes))) % len(codes)]
    return np.where(wrong, others, values)


def degraded(true: Pair, errors: str, rng: np.random.Generator) -> Pair:
    """Errors "anywhere" are each date's own. The others are in the second map.

    With "edges" it misses a third of the change: the edges of patches, and so many small ones whole. With
    "beside" it misses about a sixth, of which most touches mapped change.
    """
    if errors == "anywhere":
        return Pair(*(spoilt(values, 0.03, rng) for values in true))
    changed = np.isfinite(true.before) & (true.before != true.after)
    alone = clumps(changed, 0.03 * changed.sum(), rng)
    missed = clumps(changed & ~minimum_filter(changed, 3), 0.3 * changed.sum(), rng, width=1)
    if errors == "beside":
        missed &= maximum_filter(changed & ~missed & ~alone, 3)
    stable_forest = (true.before == 1) & ~changed
    false = clumps(stable_forest & maximum_filter(changed, 5), 0.1 * changed.sum(), rng)
    cleared = pd.Series(true.after[changed]).mode()[0]
    return Pair(true.before, np.where(missed | alone, true.before, np.where(false, cleared, true.after)))


def zones_of(shape: tuple[int, ...]) -> tuple[gpd.GeoDataFrame, dict[str, Any]]:
    """Three by three, and the cells of each and of the whole."""
    rows, columns = (np.linspace(0, size, 4).astype(int) for size in shape)
    cells = {
        f"zone {i}{j}": np.s_[rows[i] : rows[i + 1], columns[j] : columns[j + 1]] for i, j in np.ndindex(3, 3)
    }
    boxes = [
        shapely.box(_WEST + _CELL * x.start, _CELL * y.start, _WEST + _CELL * x.stop, _CELL * y.stop)
        for y, x in cells.values()
    ]
    return gpd.GeoDataFrame({"name": list(cells)}, geometry=boxes, crs=32632), cells | {"all": np.s_[:, :]}


def sampled(area: str, mapped: Pair, design: str, seed: int) -> gpd.GeoDataFrame:
    options = {"focus": FOCUS, "buffer": 2} if design == "focus" else {}
    points = sr.design_sample(
        raster(mapped.before),
        after=raster(mapped.after),
        legend=CLASSES.get(area),
        n=POINTS,
        random_state=seed,
        **options,
    )
    if design == "clusters":  # no probability sample: the estimates are model-based
        rng = np.random.default_rng(seed)
        known = np.argwhere(np.isfinite(mapped.before))
        centres = known[rng.choice(len(known), 25)]
        near = np.linalg.norm(known[:, None] - centres, axis=2).min(axis=1) < max(mapped.before.shape) / 25
        down, across = _CELL * (rng.permutation(known[near])[:POINTS].T + 0.5)
        points = gpd.GeoDataFrame(geometry=shapely.points(_WEST + across, down), crs=32632)
    return points.assign(then=at(points, truth(area).before), now=at(points, truth(area).after))


def _assessed(area: str, mapped: Pair, design: str, seed: int, **options: Any) -> Any:
    return sr.assess_change(
        sampled(area, mapped, design, seed),
        before=raster(mapped.before),
        after=raster(mapped.after),
        labels=["then", "now"],
        legend=CLASSES.get(area),
        zones=zones_of(mapped.before.shape)[0],
        **options,
    )


def _scored(figure: str, table: pd.DataFrame, values: np.ndarray) -> list[dict[str, Any]]:
    """`values` holds each cell's true amount per hectare."""
    cells = zones_of(values.shape)[1]
    areas = {zone: np.isfinite(values[at]).sum() * _CELL**2 / 1e4 for zone, at in cells.items()}
    rows = []
    for row in table.dropna(subset="total").itertuples():
        true = np.nanmean(values[cells[row.zone]]) * row.area_ha if areas[row.zone] else np.nan
        rows.append(
            {
                "figure": figure,
                "where": "whole" if row.zone == "all" else "zones",
                "covered": 100 * (row.total_low - 1e-6 <= true <= row.total_high + 1e-6),
                "half-width": 50 * (row.total_high - row.total_low) / (abs(true) or np.nan),
            }
        )
    return rows


def areas(case: tuple[str, str, str, int]) -> list[dict[str, Any]]:
    area, errors, design, seed = case
    true = truth(area)
    rng = np.random.default_rng(seed)
    mapped = degraded(true, errors, rng)
    factors = {FOCUS: (rng.normal(*LOSS), LOSS[1]), "* -> forest": (rng.normal(*REGROWTH), REGROWTH[1])}
    found = _assessed(area, mapped, design, seed, factors=factors, unit="t/ha")
    blank = 0 * true.before
    loss, gain = (blank + ((one == 1) & (other != 1)) for one, other in (true, true[::-1]))
    forest = found.change[found.change["class"] == "forest"]
    emissions = found.emissions.merge(forest[["zone", "area_ha"]].drop_duplicates())
    rows = [
        *_scored("loss", forest[forest["figure"] == "loss"], loss),
        *_scored("net change", forest[forest["figure"] == "net"], gain - loss),
        *_scored("emissions", emissions, LOSS[0] * loss + REGROWTH[0] * gain),
    ]
    codes = {name: code for code, name in CLASSES[area].items()}
    for name, table in found.totals.groupby("class"):
        first, second = (codes[part] for part in name.split(" -> "))
        if first != second:
            rows += _scored(
                "each transition", table, blank + ((true.before == first) & (true.after == second))
            )
    return [row | {"area": area, "errors": errors, "design": design, "draw": seed} for row in rows]


def amounts(case: tuple[str, str, int]) -> list[dict[str, Any]]:
    """The errors of the two dates have half their variance in common."""
    area, design, seed = case
    true = truth(area)
    rng = np.random.default_rng(seed)
    common = field(true.before.shape, 5, rng)
    mapped = Pair(*(own + 0.3 * np.nanstd(own) * (common + field(own.shape, 5, rng)) for own in true))
    found = _assessed(area, mapped, design, seed, unit="t/ha")
    rows = _scored("change in the total", found.totals, true.after - true.before)
    return [row | {"area": area, "design": design, "draw": seed} for row in rows]


def show_coverage(title: str, rows: list[list[dict[str, Any]]], keys: list[str]) -> None:
    table = pd.DataFrame([row for own in rows for row in own])
    keys = [*keys, "figure", "where"]
    by_draw = table.groupby([*keys, "area", "draw"])["covered"].mean().groupby(keys)
    widths = table.groupby(keys)["half-width"].median()
    figures = {"covered, %": by_draw.mean(), "±": by_draw.sem(), "median half-width, % of the truth": widths}
    show(title, pd.DataFrame(figures), ".1f")
    show(
        "The least in any area",
        table.groupby([*keys, "area"])["covered"].mean().groupby(keys).min().unstack(),
        ".1f",
    )


def focus(case: tuple[str, str, int]) -> dict[str, Any]:
    """Each design's standard error of the lost area, worked out from its strata and the true maps."""
    area, errors, seed = case
    true = truth(area)
    mapped = degraded(true, errors, np.random.default_rng(seed))
    known = np.isfinite(true.before)
    lost, mapped_lost = (known & (own.before == 1) & (own.after != 1) for own in (true, mapped))
    in_buffer = maximum_filter(mapped_lost, 5) & (mapped.before == 1) & ~mapped_lost
    first, second = (pd.Series(own[known]).map(CLASSES[area]) for own in mapped)
    strata = {"default": first + " -> " + second}
    strata["focus"] = strata["default"].mask(in_buffer[known], "buffer")
    variances = {}
    for design, own in strata.items():
        drawn = pd.DataFrame(sampled(area, mapped, design, seed).attrs["strata"]).set_index("stratum")
        spreads = pd.Series(lost[known]).groupby(own).var(ddof=0)
        variances[design] = (drawn["share"] ** 2 * spreads / drawn["n"]).sum(skipna=False)
    return {
        "area": area,
        "errors": errors,
        "missed loss in the buffer, %": 100 * in_buffer[lost & ~mapped_lost].mean(),
        "RMSE with a focus, over the default's": np.sqrt(variances["focus"] / variances["default"]),
    }


def pair(case: tuple[str, int]) -> dict[str, Any]:
    """Two maps that share some of their errors, on a sample that was drawn from the first."""
    area, seed = case
    true = truth(area).after
    rng = np.random.default_rng(seed)
    if area in CLASSES:
        common = spoilt(true, 0.05, rng)
        maps = {"a": spoilt(common, 0.04, rng), "b": spoilt(common, 0.08, rng)}
    else:
        common = true + 0.3 * np.nanstd(true) * field(true.shape, 5, rng)
        maps = {
            name: common + size * np.nanstd(true) * field(true.shape, 5, rng)
            for name, size in (("a", 0.3), ("b", 0.4))
        }
    points = sr.design_sample(raster(maps["a"]), n=POINTS, random_state=seed)
    task = "classification" if area in CLASSES else "regression"
    table = sr.compare_maps(
        points, {name: raster(own) for name, own in maps.items()}, label=at(points, true), task=task
    )
    known = np.isfinite(true)
    best, other = (maps[name][known] - true[known] for name in table.index)
    figure = (
        (lambda errors: np.mean(errors != 0))
        if area in CLASSES
        else (lambda errors: np.sqrt(np.mean(errors**2)))
    )
    low, high = table[["difference_low", "difference_high"]].iloc[1]
    row = {"area": area, "overall": 100 * (low <= figure(other) - figure(best) <= high)}
    covered = []
    for own in table.attrs.get("classes", ()):
        if own["map"] == table.index[1]:
            among = [true if own["figure"] == "producers_accuracy" else maps[name] for name in table.index]
            rates = [
                np.mean((maps[name] == true)[side == int(own["class"])])
                for name, side in zip(table.index, among, strict=True)
            ]
            covered.append(own["difference_low"] <= rates[1] - rates[0] <= own["difference_high"])
    return row | {"by class": 100 * np.mean(covered or np.nan)}


def large(folder: Path, side: int) -> dict[str, float]:
    maps = {"after": folder / "after.tif", "legend": {1: "forest", 2: "other"}}
    points, sampling = timed(sr.design_sample, folder / "before.tif", n=POINTS, focus=FOCUS, buffer=2, **maps)
    points[["then", "now"]] = points["mapped"].str.split(" -> ", expand=True)
    points.loc[::20, "now"] = "other"
    options = {"labels": ["then", "now"], "zones": zones_of((side, side))[0], "factors": {FOCUS: LOSS}}
    found, assessing = timed(sr.assess_change, points, before=folder / "before.tif", **maps, **options)
    saving = timed(found.save, folder / "results", maps=["prediction"])[1]
    return {"sampling, s": sampling, "assessing, s": assessing, "saving the map of change, s": saving}


def show_memory(side: int = 10_000) -> None:
    scores = field((side // 10, side // 10), 3, np.random.default_rng(0))
    transform = rasterio.Affine(_CELL, 0, _WEST, 0, -_CELL, _CELL * side)
    profile = {"crs": 32632, "transform": transform, "dtype": "uint8", "tiled": True, "compress": "deflate"}
    with tempfile.TemporaryDirectory() as folder:
        for name, threshold in (("before", 0.5), ("after", 0.4)):
            with rasterio.open(Path(folder, f"{name}.tif"), "w", "GTiff", side, side, 1, **profile) as file:
                file.write(np.kron((1 + (scores > threshold)).astype("uint8"), np.ones((10, 10), "uint8")), 1)
        seconds, peak = isolated(large, Path(folder), side)
    show(f"Two maps of {side**2:,} cells", pd.DataFrame([seconds | {"peak, GB": peak}]))


def main() -> None:
    parts = ["areas", "amounts", "focus", "pairs", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument(
        "--designs", nargs="+", default=["focus", "default"], choices=["focus", "default", "clusters"]
    )
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    draws = range(options.draws)
    if "areas" in options.parts:
        cases = [
            (area, ("edges", "anywhere")[seed % 2], design, seed)
            for area in CLASSES
            for design in options.designs
            for seed in draws
        ]
        show_coverage("Classes, at 90%", each(areas, cases, "Areas"), ["design"])
    if "amounts" in options.parts:
        designs = [design for design in options.designs if design != "focus"]
        rows = each(
            amounts,
            [(area, design, seed) for area in AMOUNTS for design in designs for seed in draws],
            "Amounts",
        )
        show_coverage("Amounts, at 90%", rows, ["design"])
    if "focus" in options.parts:
        maps = [
            (area, errors, seed) for area in CLASSES for errors in ("beside", "edges") for seed in range(5)
        ]
        table = pd.DataFrame(each(focus, maps, "Focus")).groupby(["area", "errors"]).agg(["mean", "sem"])
        show("The area of forest lost", table, ".2f")
    if "pairs" in options.parts:
        table = pd.DataFrame(
            each(
                pair,
                [(area, seed) for area in (*CLASSES, *AMOUNTS) for seed in range(2 * options.draws)],
                "Pairs",
            )
        )
        show("Paired intervals that cover at 90%, %", table.groupby("area").agg(["mean", "sem"]), ".1f")
    if "memory" in options.parts:
        show_memory()


if __name__ == "__main__":
    import change  # so that the workers can find the cached functions by name

    change.main()
