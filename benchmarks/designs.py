"""The ways in which the benchmarks sample a fully labelled area. `docs/benchmark-data.md` describes them.

A design ranks the area's cells, and the sample is those that come first.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

SIZES = (200, 500, 1000)
TARGET_CELLS = 20_000
_NEVER = np.inf


@dataclass(frozen=True, kw_only=True)
class Population:
    xy: np.ndarray
    labels: np.ndarray
    amounts: pd.DataFrame  # the features that are not categories
    is_classes: bool

    @classmethod
    def of(cls, area: Any) -> Population:
        """Make one from an area as the data's loader gives it."""
        cells = area.target
        return cls(
            xy=cells[["x", "y"]].to_numpy(float),
            labels=cells["label"].to_numpy(),
            amounts=cells[[name for name in area.features if name not in area.categorical]],
            is_classes=area.classification,
        )

    def __len__(self) -> int:
        return len(self.xy)


def _to_nearest(xy: np.ndarray, sites: np.ndarray) -> np.ndarray:
    distances = np.full(len(xy), np.inf)
    for east, north in sites:
        distances = np.minimum(distances, np.hypot(xy[:, 0] - east, xy[:, 1] - north))
    return distances


def _thinned(ranks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the cells can never be taken, so that the target keeps some between the samples."""
    return np.where(rng.random(len(ranks)) < 0.5, _NEVER, ranks)


def at_random(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    return rng.random(len(area))


def around_camps(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    n_camps = rng.integers(10, 41)
    camps = area.xy[rng.choice(len(area), n_camps, replace=False)]
    return _thinned(_to_nearest(area.xy, camps), rng)


def by_habitat(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    """Exponential waiting times, divided by the odds, put the cells in the order of a weighted draw."""
    liking = area.amounts.rank(pct=True).to_numpy() @ rng.uniform(-1, 1, area.amounts.shape[1])
    odds = np.exp(1.5 * (liking - liking.mean()) / liking.std())
    return rng.exponential(size=len(area)) / odds


def within_a_border(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    bearing = rng.uniform(0, 2 * np.pi)
    position = area.xy @ [np.cos(bearing), np.sin(bearing)]
    is_abroad = position > np.quantile(position, 0.4)
    return rng.random(len(area)) + np.where(is_abroad, 1, 0)


def along_roads(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    towns = area.xy[rng.choice(len(area), 5)]
    bearings = rng.uniform(0, np.pi, 5)
    to_road = np.full(len(area), np.inf)
    for town, bearing in zip(towns, bearings, strict=True):
        to_road = np.minimum(to_road, np.abs((area.xy - town) @ [np.cos(bearing), np.sin(bearing)]))
    return _thinned(to_road, rng)


def _in_patches(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    """The classes take turns, and no class gives more than half of its cells."""
    classes = np.unique(area.labels)
    turns = np.full(len(area), _NEVER)
    for label in classes:
        cells = np.flatnonzero(area.labels == label)
        centres = area.xy[rng.choice(cells, max(40 // len(classes), 2))]
        nearest_first = cells[np.argsort(_to_nearest(area.xy[cells], centres), kind="stable")]
        taken = nearest_first[: min(len(cells) // 2, size)]
        turns[taken] = np.arange(len(taken))
    return turns


def _where_rich(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    scouted = rng.choice(len(area), size // 2, replace=False)
    poorest_first = scouted[np.argsort(area.labels[scouted], kind="stable")]
    richest = poorest_first[-len(scouted) // 5 :]
    ranks = _thinned(_to_nearest(area.xy, area.xy[richest]), rng)
    ranks[scouted] = -1
    return ranks


def by_label(area: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    return _in_patches(area, size, rng) if area.is_classes else _where_rich(area, size, rng)


DESIGNS: dict[str, Callable[[Population, int, np.random.Generator], np.ndarray]] = {
    "random": at_random,
    "clustered": around_camps,
    "preferential": by_habitat,
    "region": within_a_border,
    "transects": along_roads,
    "by label": by_label,
}


def draw(area: Population, design: str, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the sample, and of a target that is a random part of the other cells."""
    order = np.argsort(DESIGNS[design](area, size, rng), kind="stable")
    return order[:size], rng.permutation(order[size:])[:TARGET_CELLS]


def evenly_by_class(area: Population, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The same for scattered points, as many of each class. No class gives more than half of its cells."""
    classes = np.unique(area.labels)
    shuffled = (rng.permutation(np.flatnonzero(area.labels == label)) for label in classes)
    chosen = np.concatenate([cells[: min(size // len(classes), len(cells) // 2)] for cells in shuffled])
    return chosen, rng.permutation(np.setdiff1d(np.arange(len(area)), chosen))[:TARGET_CELLS]


def on_a_grid(area: Population, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The same for a systematic sample of at least `size` cells, as in forest inventories."""
    spacing = np.ptp(area.xy, axis=0).max() / 4
    offset = rng.random(2)
    while len(pd.DataFrame(squares := (area.xy / spacing + offset) // 1).drop_duplicates()) < size:
        spacing /= 1.1
    off_centre = pd.Series(np.hypot(*(area.xy / spacing + offset - squares - 0.5).T))
    chosen = off_centre.groupby(list(squares.T)).idxmin().to_numpy()
    return chosen, rng.permutation(np.setdiff1d(np.arange(len(area)), chosen))[:TARGET_CELLS]
