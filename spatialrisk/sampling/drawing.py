"""The points of a probability sample, as a sheet to label."""

from __future__ import annotations

from hashlib import sha256
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.sampling.chances import inclusion_probabilities, pivotal_sample
from spatialrisk.sampling.frames import SamplingFrame
from spatialrisk.study.design import sheet
from spatialrisk.study.design.blinding import Hidden
from spatialrisk.study.samples import LEAST_SAMPLES

ONLY_THERE = (
    "The sample was drawn where the target is accessible and not yet labelled, so conclusions from it hold "
    "only there."
)


def draw_points(frame: SamplingFrame, sizes: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Draw along a Hilbert curve, on which cells that follow each other are neighbours on the ground."""
    cells = frame.candidates(sizes)
    places = gpd.GeoSeries.from_xy(cells["x"], cells["y"])
    along = places.hilbert_distance() if cells["x"].notna().all() else rng.random(len(cells))
    cells = cells.iloc[np.lexsort([along, cells.get("band", np.zeros(len(cells)))])]
    parts = []
    for stratum, own in cells.groupby("stratum"):
        chances = inclusion_probabilities(own["size"].to_numpy(), sizes[stratum])
        weights = frame.weight * frame.strata.shares[stratum] * own["area"] / own["area"].sum() / chances
        parts.append(own.assign(weight=weights).iloc[pivotal_sample(chances, rng)])
    return pd.concat(parts).sample(frac=1, random_state=rng).reset_index(drop=True)


def as_sheet(
    points: pd.DataFrame, frame: SamplingFrame, sizes: np.ndarray, *, blind: bool
) -> gpd.GeoDataFrame:
    strata = points["stratum"].to_numpy()
    drawn = sheet.Frame(
        sample=sha256(points.select_dtypes(float).to_numpy().tobytes()).hexdigest()[:8],
        n=len(points),
        cover=frame.cover,
        hectares=frame.hectares or 0,
        map=frame.map,
    )
    table = pd.DataFrame(
        {
            sheet.ID: points.index + 1,
            sheet.STRATUM: sheet.HIDDEN if blind else np.array(frame.names, object)[strata],
            sheet.WEIGHT: np.nan if blind else points["weight"],
        }
    )
    shown = (sheet.TARGET_ROW,) if blind else ("mapped", sheet.TARGET_ROW)
    table = table.join(points[[name for name in shown if name in points]])
    placed = points["x"].notna().all()
    shapes = gpd.GeoSeries(
        shapely.points(points[["x", "y"]]) if placed else [None] * len(points), crs=frame.crs
    )
    if frame.crs and frame.crs.geodetic_crs:
        degrees = shapes.to_crs(4326)
        longitude = degrees.x.where(degrees.x.abs() <= 180, (degrees.x + 180) % 360 - 180)
        table[list(sheet.DEGREES)] = np.column_stack([longitude, degrees.y]).round(8)
    elif placed:
        table = table.join(points[["x", "y"]])
    rows = zip(table[sheet.ID], strata + 1, sizes[strata], points["weight"], strict=True)
    designs = [Hidden(*row) for row in rows]
    table[sheet.TAG] = [drawn.blind_tag(row) if blind else drawn.tag(row.part, row.quota) for row in designs]
    return gpd.GeoDataFrame(table, geometry=shapes)


def sample_facts(frame: SamplingFrame, sizes: np.ndarray, seed: int) -> dict[str, Any]:
    precision = frame.strata.standard_error(sizes)
    amount = f"{100 * precision:.2f}" + (
        f"% of {frame.relative_to}" if frame.relative_to else " percentage points"
    )
    lines = [
        f"A probability sample of {sizes.sum():,} points, {frame.kind}.",
        f"Expect the {frame.figure} to have a standard error of {amount}, {frame.assumption}.",
    ]
    if frame.cover < 1:
        lines.append(ONLY_THERE)
    if sizes.sum() < LEAST_SAMPLES:
        lines.append(f"An estimate needs at least {LEAST_SAMPLES} labels.")
    strata = [
        {"stratum": name, "share": float(share), "n": int(size)}
        for name, share, size in zip(frame.names, frame.strata.shares, sizes, strict=True)
    ]
    return {
        "n": int(sizes.sum()),
        "precision": precision,
        "hectares": frame.hectares and float(frame.hectares),
        "strata": strata,
        "seed": seed,
        "summary": "\n".join(lines),
    }
