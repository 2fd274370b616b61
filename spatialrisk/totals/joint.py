"""The joint model of a map's errors: each cell's own distribution, tied together by a Gaussian field.

Simulated maps are its draws, and the standard error of a model-based mean is their spread in closed form.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import comb

from spatialrisk.numerics.lattice import FieldSum
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.totals.correlogram import correlations
from spatialrisk.totals.hurdle import Hurdle
from spatialrisk.totals.marginals import ORDERS, Marginals
from spatialrisk.weights.base import effective_size

_PAIRED_CELLS = 250
MOST_OVERALL = 0.95
_WIDE_RANGES = 2  # the longest ones, which move nearly the whole target at once
_OVERALL, _SMOOTH, _NUGGET, _SCALE = range(4)  # the names of the independent parts of a draw

Expansion = tuple[np.ndarray, np.ndarray]  # see `Marginals.expansion`


class Variances(NamedTuple):
    """The parts of the variance of a mean, for each quantity."""

    overall: np.ndarray  # from the doubt about the whole map's level
    spatial: np.ndarray  # from errors that neighbours share
    cells: np.ndarray  # from each cell's own error, and from reading only some of them

    @property
    def total(self) -> np.ndarray:
        return self.overall + self.spatial + self.cells


@dataclass(frozen=True, kw_only=True)
class ErrorField:
    """The normal scores of a map's errors. Each quantity has a field of its own, with a variance of 1."""

    overall: Sequence[float]  # by quantity: the share of that variance which all cells have in common
    ranges: Sequence[float]
    sills: Sequence[float]  # the shares of the rest at each range, far from any label
    reach: float  # a range's part is half known where a label is nearer than the range over this
    scale: float  # the standard deviation, between draws, of the log of the errors' size
    shape: Sequence[float]  # see `marginals.error_shape`
    hurdle: Hurdle | None  # takes its place, for an amount that mostly lies on a limit
    offsets: Sequence[float]  # see `Marginals.moved`

    @classmethod
    def of_stored(cls, stored: Mapping[str, Any]) -> ErrorField:
        return cls(**{**stored, "hurdle": stored["hurdle"] and Hurdle(**stored["hurdle"])})

    def amplitudes(self, distances: np.ndarray) -> np.ndarray:
        """Ranges × cells, for cells at these `distances` from a label. What they leave is the nugget's."""
        squares = (self.reach * distances) ** 2
        shares = np.array(self.sills)[:, None] * squares / (squares + np.square(self.ranges)[:, None])
        return np.sqrt(shares / np.maximum(shares.sum(axis=0), 1))


@dataclass(frozen=True, kw_only=True)
class Probes:
    """A few cells that stand for some ground, since a mean's variance is a sum over all pairs."""

    coefficients: np.ndarray  # weighted, so that their plain mean is the ground's
    variances: np.ndarray  # the mean of the cells'
    xy: np.ndarray | None
    n_cells: float  # effective

    @classmethod
    def choose(
        cls,
        spreads: np.ndarray,
        expand: Callable[[np.ndarray], Expansion],
        xy: np.ndarray | None,
        weights: np.ndarray,
    ) -> Probes:
        """`expand` takes positions among the cells, whose ground is `weights`.

        Uncertain cells are chosen more often, or the few of a rare class would be missed.
        """
        at = np.arange(len(weights))
        factors = weights / weights.mean()
        if len(at) > _PAIRED_CELLS:
            chances = weights * (1 + spreads / (spreads.mean(axis=0) + 1e-300)).mean(axis=1)
            chances /= chances.sum()
            at = np.searchsorted(np.cumsum(chances), (np.arange(_PAIRED_CELLS) + 0.5) / _PAIRED_CELLS)
            factors = weights[at] / weights.sum() / chances[at]
        coefficients, variances = expand(at)
        return cls(
            coefficients=coefficients * factors[:, None],
            variances=factors @ variances / len(at),
            xy=None if xy is None else xy[at],
            n_cells=effective_size(weights),
        )

    @property
    def slopes(self) -> np.ndarray:
        """By how much each mean rises when every score rises by 1."""
        return self.coefficients[0].mean(axis=0).clip(1e-150)


@dataclass(frozen=True, kw_only=True)
class JointModel:
    field: ErrorField
    marginals: Marginals
    places: np.ndarray | None  # of the labels

    def amplitudes(self, xy: np.ndarray) -> np.ndarray:
        assert self.places is not None
        return self.field.amplitudes(nearest(xy, self.places)[0][:, 0])

    def is_spatial(self, xy: np.ndarray | None) -> bool:
        return xy is not None and self.places is not None and len(self.field.ranges) > 0

    def correlations(self, xy: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Between distinct cells at these places, apart from the overall level."""
        by_range = correlations(cdist(xy, other), np.array(self.field.ranges))
        return np.einsum("ri,rj,rij->ij", self.amplitudes(xy), self.amplitudes(other), by_range)

    def probes(self, cells: np.ndarray, xy: np.ndarray | None, weights: np.ndarray | None = None) -> Probes:
        weights = np.ones(len(cells)) if weights is None else weights
        marginals = self.marginals
        return Probes.choose(marginals.spreads(cells), lambda at: marginals.expansion(cells[at]), xy, weights)

    def variances(self, probes: Probes, overall: np.ndarray | None = None) -> Variances:
        """Of the mean over the ground of `probes`, with the field's own `overall` shares by default.

        Two cells whose scores correlate by ρ covary by Σ aₙ·bₙ·ρⁿ over their Hermite coefficients (Mehler's
        formula). The first term alone, for normal errors, gives that of Wadoux and Heuvelink (2023).
        """
        overall = np.array(self.field.overall) if overall is None else overall
        coefficients = probes.coefficients
        n_probes = coefficients.shape[1]
        local = np.zeros((n_probes, n_probes))
        if probes.xy is not None and self.is_spatial(probes.xy):
            local = self.correlations(probes.xy, probes.xy)
        # ρ = overall + (1 − overall)·local, whose powers are expanded so that all quantities share `local`.
        pairs = (1 - np.eye(n_probes)) * (1 - 1 / probes.n_cells) / max(n_probes * (n_probes - 1), 1)
        orders = ORDERS[:, None]
        terms = []
        for power in (0, *ORDERS):
            sums = (coefficients * (pairs @ coefficients)).sum(axis=1)
            factors = comb(orders, power) * overall ** (orders - power).clip(0) * (1 - overall) ** power
            terms.append((factors * sums).sum(axis=0))
            pairs = pairs * local
        return Variances(
            terms[0].clip(0), np.sum(terms[1:], axis=0).clip(0), probes.variances / probes.n_cells
        )

    def anchored(
        self, cells: np.ndarray, xy: np.ndarray | None, means: np.ndarray, se: np.ndarray
    ) -> ErrorField:
        """The field whose draws over the target's `cells` have a probability sample's `means` and `se`."""
        offsets = self.marginals.offsets(cells, means)
        probes = self.probes(self.marginals.moved(cells, offsets), xy)
        sills = np.array(self.field.sills)
        model = self
        for known in range(_WIDE_RANGES + 1):
            sills[:known] = 0
            model = replace(self, field=replace(self.field, sills=sills.tolist()))
            if model.variances(probes, 0 * se).total.sum() <= se @ se:
                break
        overall = np.zeros(len(se))
        for step in MOST_OVERALL / 2 ** np.arange(1, 15):  # bisection
            overall += step * (model.variances(probes, overall + step).total < se**2)
        return replace(model.field, overall=overall.tolist(), offsets=offsets.tolist())

    def _scores(
        self,
        quantity: int,
        *,
        xy: np.ndarray | None,
        numbers: np.ndarray,
        amplitudes: np.ndarray,
        draws: range,
        seed: int,
    ) -> np.ndarray:
        overall = self.field.overall[quantity]
        local = np.sqrt(1 - overall)
        scores = FieldSum(len(numbers), draws)
        for number, own in enumerate(amplitudes):
            if xy is not None and own.any():
                scores.add_smooth(
                    xy / self.field.ranges[number], local * own, (seed, _SMOOTH, quantity, number)
                )
        nugget = np.sqrt((1 - (amplitudes**2).sum(axis=0)).clip(0))
        scores.add_noise(numbers, local * nugget, (seed, _NUGGET, quantity))
        level = _for_each_draw(draws, np.sqrt(overall), (seed, _OVERALL, quantity))
        # The factors' mean square is 1, so that a cell's interval holds over all draws.
        factors = np.exp(_for_each_draw(draws, self.field.scale, (seed, _SCALE)) - self.field.scale**2)
        return (scores.values + level) * factors

    def draw(
        self, cells: np.ndarray, xy: np.ndarray | None, numbers: np.ndarray, *, draws: range, seed: int
    ) -> np.ndarray:
        """Cells × draws. A cell's values depend on its place and its number, and not on the other cells."""
        amplitudes = np.zeros((0, len(cells)))
        if xy is not None and self.is_spatial(xy):
            amplitudes = self.amplitudes(xy)
        scores = partial(self._scores, xy=xy, numbers=numbers, amplitudes=amplitudes, draws=draws, seed=seed)
        return self.marginals.draw(self.marginals.moved(cells, np.array(self.field.offsets)), scores)


def _for_each_draw(draws: range, deviation: float, name: tuple[int, ...]) -> np.ndarray:
    noise = FieldSum(1, draws)
    noise.add_noise(np.zeros(1), deviation, name)
    return noise.values
