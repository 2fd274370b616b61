"""The accuracy benchmarks' cases: a sample, a learner, and the true labels of the whole target."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain, product
from typing import Any, NamedTuple

import designs
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from common import SHARED, remembered
from learners import LEARNERS, NO_REFIT, model_of

import spatialrisk as sr
from spatialrisk.models.fitting import Fitted, make_model
from spatialrisk.models.rows import Rows
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.request import Request
from spatialrisk.study.study import Study, read_study
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.tasks.regression.task import Regression
from spatialrisk.validation.heldout import HeldOut, Predictor
from spatialrisk.validation.plan import MOST_REFITS, plan_folds

sys.path.insert(0, str(SHARED / "bench"))
import tasks

FOLDS = 5  # of areas
SEEDS = range(6)
# The held-out predictions depend on this source.
HOLDING_OUT = ("spatialrisk/models", "spatialrisk/tasks", "spatialrisk/validation", "benchmarks/learners.py")
_GRID = len(designs.DESIGNS)  # on a grid, no held-out sample is as near to the rest as most cells
_EVEN = _GRID + 1
_FURTHER_DESIGNS = {_GRID: ("grid", designs.on_a_grid), _EVEN: ("even classes", designs.evenly_by_class)}


@cache
def areas() -> dict[str, tasks.Task]:
    return {area.name: area for area in chain(tasks.all_areas(), tasks.more_areas())}


def fold_of(area: str) -> int:
    """The areas are dealt into folds in the order of their names' CRC-32, which no result has touched."""
    return sorted(areas(), key=lambda name: zlib.crc32(name.encode())).index(area) % FOLDS


@cache
def _sampled(name: str, seed: int, number: int) -> tasks.Task:
    """An area under the design of that number. The sample's size changes with the seed."""
    area = areas()[name]
    population = designs.Population.of(area)
    most = len(population) // 8
    if number in _FURTHER_DESIGNS:
        design, draw = _FURTHER_DESIGNS[number]
        size = min(designs.SIZES[seed % len(designs.SIZES)], most)
        sample, target = draw(population, size, np.random.default_rng(seed))
    else:
        design = list(designs.DESIGNS)[number]
        size = min(designs.SIZES[(seed + number + zlib.crc32(name.encode())) % len(designs.SIZES)], most)
        rng = np.random.default_rng([seed, zlib.crc32(f"wide {name} {design}".encode())])
        sample, target = designs.draw(population, design, size, rng)
    return replace(area, design=design, source=area.target.iloc[sample], target=area.target.iloc[target])


@cache
def _suite(seed: int) -> list[tasks.Task]:
    return list(tasks.suite(repeats=3, seed=seed))


@dataclass(frozen=True)
class Case:
    area: str | None  # of `wide_suite`; None for `suite`
    seed: int
    number: int  # among that seed's tasks, or one of the `_FURTHER_DESIGNS`
    learner: str
    shuffle: int = 0  # any other number both orders the rows and seeds the estimator anew

    def drawn(self) -> tasks.Task:
        if self.area is None:
            return _suite(self.seed)[self.number]
        return _sampled(self.area, self.seed, self.number)

    def task(self) -> tasks.Task:
        """With the predictions in the column "mapped", if there is no refit."""
        task = self.drawn()
        if self.learner == "kriging":
            task = replace(task, features=tuple(dict.fromkeys([*task.features, "x", "y"])))
        if self.learner == NO_REFIT:
            task = _mapped_elsewhere(task)
        if self.shuffle:
            task = replace(task, source=task.source.sample(frac=1, random_state=self.shuffle))
        return task

    def model(self) -> Any:
        return model_of(self.learner, self.drawn().classification)

    def study(self) -> Study:
        task = self.task()
        given = self.learner == NO_REFIT
        request = Request(
            label="label",
            task="classification" if task.classification else "regression",
            features=task.features,
            categorical=task.categorical,
            predicted="mapped" if given else None,
            coords=("x", "y"),
            training=_halves(self.drawn())[0] if given else None,
        )
        inputs = open_inputs(task.source, task.target.drop(columns="label"), request)
        return read_study(inputs, request, seed=self.shuffle)


def _halves(task: tasks.Task) -> tuple[pd.DataFrame, pd.DataFrame]:
    shuffled = task.source.sample(frac=1, random_state=0)
    return shuffled.iloc[::2], shuffled.iloc[1::2]


def _mapped_elsewhere(task: tasks.Task) -> tasks.Task:
    """A forest is trained on half of the samples, and the other half assess its map."""
    train, test = _halves(task)
    columns = list(task.features)
    kind = Classification(np.unique(train["label"])) if task.classification else Regression()
    y = np.unique(train["label"], return_inverse=True)[1] if task.classification else train["label"]
    forest = make_model("forest", kind, categorical=task.categorical, n=len(train), seed=0)
    fitted = Fitted.fit(forest, Rows(train[columns]), np.asarray(y), kind).for_many_rows()
    test, target = (
        side.assign(mapped=kind.labels(fitted.predict(Rows(side[columns])).values))
        for side in (test, task.target)
    )
    return replace(task, source=test, target=target)


def wide_cases(seeds: Iterable[int] = SEEDS, names: Iterable[str] | None = None) -> Iterator[Case]:
    """Over any six seeds in a row, each area meets each design with each learner once."""
    for name, seed, number in product(names or areas(), seeds, range(len(designs.DESIGNS))):
        # Sizes turn with seed + number, so twice the number keeps learners apart from sizes.
        turn = seed + 2 * number + number // 3 + zlib.crc32(name.encode()) // 7
        yield Case(name, seed, number, LEARNERS[turn % len(LEARNERS)])


def grid_cases(seeds: Iterable[int] = SEEDS[:3]) -> Iterator[Case]:
    for case in wide_cases(seeds):
        if case.number == 0:
            yield replace(case, number=_GRID)


def even_cases(seeds: Iterable[int] = SEEDS[:3]) -> Iterator[Case]:
    for case in wide_cases(seeds):
        if case.number == 0 and areas()[case.area].classification:
            yield replace(case, number=_EVEN)


def suite_cases(seed: int) -> Iterator[Case]:
    for number in range(len(_suite(seed))):
        yield Case(None, seed, number, "forest")


@lru_cache(1)
def held_out(case: Case) -> HeldOut:
    """It takes 40 MB, so a script finishes with one case before it turns to the next."""
    study = case.study()
    return Predictor(case.model()).hold_out(study, plan_folds(study, budget=MOST_REFITS))


def _grid_edges(xy: np.ndarray, side: int) -> np.ndarray:
    """They are shifted a little, so that no cell of a regular grid lies on one."""
    span = np.ptp(xy, axis=0)
    return np.linspace(xy.min(axis=0) - span * 1.3e-6, xy.max(axis=0) + span * 2.9e-6, side + 1)


def zone_numbers(xy: np.ndarray, side: int) -> np.ndarray:
    """Of each point, in a grid of `side` × `side` zones over them all."""
    edges = _grid_edges(xy, side)
    column, row = (np.searchsorted(edges[:, axis], xy[:, axis]) - 1 for axis in (0, 1))
    return column * side + row


def _grid_zones(xy: np.ndarray, side: int) -> gpd.GeoDataFrame:
    x, y = _grid_edges(xy, side).T
    boxes = [shapely.box(x[i], y[j], x[i + 1], y[j + 1]) for i in range(side) for j in range(side)]
    return gpd.GeoDataFrame({"name": [str(number) for number in range(len(boxes))]}, geometry=boxes)


def _assess(case: Case) -> sr.Assessment:
    task = case.task()
    source = {"model": case.model()}
    if case.learner == NO_REFIT:
        source = {"predicted": "mapped", "training": _halves(case.drawn())[0]}
    found = sr.assess(
        task.source,
        task.target.drop(columns="label"),
        label="label",
        task="classification" if task.classification else "regression",
        features=task.features,
        categorical=task.categorical,
        coords=("x", "y"),
        zones=_grid_zones(task.target[["x", "y"]].to_numpy(float), 3),
        compare=False,
        threshold_folds="random",
        **source,
    )
    return replace(found, _fitted=None, _maps=None)  # they are large, and its cells are the whole target


def assessed(case: Case) -> sr.Assessment:
    """As a user gets it, with 3 × 3 zones."""
    return remembered(_assess, case, until=("spatialrisk", "benchmarks/cases.py"))


class Truth(NamedTuple):
    area: str
    design: str
    labels: np.ndarray  # of the target, in the order of its cells

    def as_seen_by(self, task: Task) -> np.ndarray:
        """A class is its position, and one that no sample has is −1."""
        return (
            pd.Index(task.classes).get_indexer(self.labels)
            if isinstance(task, Classification)
            else self.labels
        )


def _truth(case: Case) -> Truth:
    task = case.drawn()
    return Truth(task.name, task.design, task.target["label"].to_numpy())


def truth_of(case: Case) -> Truth:
    return remembered(_truth, replace(case, shuffle=0), until=("benchmarks/cases.py",))
