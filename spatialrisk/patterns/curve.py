"""The local correlation function (Martynova and Textor): −1 regular, 0 random, 1 clustered."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.special import gammainc, gammaln

from spatialrisk.errors import InputError
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.pspline import rising_spline
from spatialrisk.patterns.ripley import ripley_k
from spatialrisk.patterns.window import Window
from spatialrisk.registry import CLUSTERED, CORRECTIONS, choice

_RADII = 513
_NEIGHBOURS = 1000
_SPLINES = 100
_LEAST_POINTS = 10
_CLUMP_RATIO = 2  # times the neighbours of a random pattern. No even lattice reaches it
_CLUMP_EXCESS = 0.5  # further neighbours of a point, so that a few repeated locations make no clumps
_BY_CHANCE = 1e-6
_AUC_NOISE = 7  # over the number of points, two standard deviations of a random pattern's AUC
_CIRCLES = 200
_DIRECTIONS = 256
_MOST_OUTSIDE = 0.1  # of the circles
_RADIUS_STEP = 1.25
_RADIUS_STEPS = _RADIUS_STEP ** np.arange(-20, 1)


@dataclass(frozen=True, repr=False, eq=False)
class Curve:
    r: np.ndarray
    k: np.ndarray
    lcf: np.ndarray
    auc: float
    n: int
    correction: str
    auc_noise: float  # how far from 0 chance takes it, if nothing was simulated
    has_clumps: bool  # at some distance, though the mean over all of them may hide it
    envelope: tuple[np.ndarray, np.ndarray] | None = None  # the lowest and highest simulated curve
    auc_envelope: tuple[float, float] | None = None

    @property
    def pattern(self) -> str:
        """One of "clustered", "regular" and "close to random"."""
        low, high = self.auc_envelope or (-self.auc_noise, self.auc_noise)
        if self.has_clumps or self.auc > max(CLUSTERED, high):
            return "clustered"
        return "regular" if self.auc < min(-CLUSTERED, low) else "close to random"

    @property
    def description(self) -> str:
        """The pattern, in words that do not contradict `auc`."""
        return "clustered at some distances" if self.has_clumps and self.auc <= CLUSTERED else self.pattern


def check_points(points: np.ndarray, spread: bool = True) -> None:
    if len(points) < _LEAST_POINTS:
        raise InputError(
            f"Too few points: the LCF needs at least {_LEAST_POINTS}, and there are {len(points)}."
        )
    if not spread:
        return
    ranges = np.ptp(points, axis=0)
    if not ranges.any():
        raise InputError("All points are equal, so they have no pattern; check the coordinates.")
    if not ranges.all() or np.linalg.matrix_rank((points - points.mean(axis=0)) / ranges, rtol=1e-7) < min(
        2, len(ranges)
    ):
        shape = "on a line" if len(ranges) == 2 else "on a line or plane"
        raise InputError(
            f"All points lie {shape}, so they fill no window; check the coordinates, or drop a dimension."
        )


def _unit_ball(dimensions: int) -> float:
    return float(np.exp(dimensions / 2 * np.log(np.pi) - gammaln(dimensions / 2 + 1)))


def default_radius(window: Window, count: int) -> float:
    """A quarter of the shortest side, or the radius of a ball that holds 1,000 points if that is less."""
    d = len(window.low)
    holding = (_NEIGHBOURS * window.volume / count / _unit_ball(d)) ** (1 / d)
    return float(min(window.sides.min() / 4, holding))


def _within_reach(radius: float, points: np.ndarray, window: Window) -> float:
    """`radius`, or less in a window of islands.

    No edge correction makes up for a circle that lies wholly outside the window. K then stops growing, as
    it does beyond a cluster, and random points would look clustered.
    """
    if window.polygon is None or shapely.get_num_geometries(window.polygon) == 1:
        return radius
    centres = subsample(points, _CIRCLES, np.random.default_rng(0))
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for trial in radius * _RADIUS_STEPS:
        outside = np.ones(len(centres), bool)
        for direction in circle:
            outside[outside] = ~window.holds(centres[outside] + trial * direction)
            if outside.mean() <= _MOST_OUTSIDE:
                break
        else:
            return float(trial / _RADIUS_STEP)
    return radius


def _has_clumps(neighbours: np.ndarray, by_chance: np.ndarray, pairs_per_neighbour: float) -> bool:
    """Whether at any radius a point has far more `neighbours` than chance gives, by a Poisson test."""
    many = (neighbours >= _CLUMP_RATIO * by_chance) & (neighbours >= by_chance + _CLUMP_EXCESS)
    chances = gammainc(pairs_per_neighbour * neighbours[many], pairs_per_neighbour * by_chance[many])
    return bool((chances < _BY_CHANCE).any())


def _from_neighbours(r: np.ndarray, neighbours: np.ndarray, splines: int, dimensions: int) -> np.ndarray:
    lcf = np.full(len(r), -1.0)
    seen = neighbours > 0
    if seen.sum() >= 5:
        spline = rising_spline(
            r[seen], neighbours[seen], int(np.clip(splines, 4, min(_SPLINES, seen.sum() - 1)))
        )
        fitted = spline(r[seen])
        slope = spline(r[seen], 1).clip(0)
        growth = np.divide(r[seen] * slope, fitted, out=np.full(len(fitted), np.inf), where=fitted > 0)
        lcf[seen] = 2 * np.exp(-np.log(2) / dimensions * growth) - 1
    return lcf


def _measure(
    points: np.ndarray, other: np.ndarray | None, window: Window, r: np.ndarray, correction: str
) -> Curve:
    k = ripley_k(points, other, window, r, correction == "isotropic")
    count = len(points if other is None else other)
    dimensions = points.shape[1]
    density = count / window.volume
    neighbours = k * density
    size = np.sqrt(len(points) * count)
    lcf = _from_neighbours(r, neighbours, round(np.sqrt(size)), dimensions)
    nodes = np.append(r[-1] / 10, r[r > r[-1] / 10])
    pairs_per_neighbour = len(points) / 2 if other is None else len(points)
    return Curve(
        r=r,
        k=k,
        lcf=lcf,
        auc=float(np.trapezoid(np.interp(nodes, r, lcf), nodes) / np.ptp(nodes)),
        n=len(points),
        correction=correction,
        auc_noise=_AUC_NOISE / size,
        has_clumps=_has_clumps(
            neighbours, _unit_ball(dimensions) * r**dimensions * density, pairs_per_neighbour
        ),
    )


def lcf_curve(
    points: np.ndarray,
    window: Window,
    other: np.ndarray | None = None,
    correction: str | None = None,
    r_max: float | None = None,
    simulations: int = 0,
    seed: int = 0,
) -> Curve:
    """The curve of points that lie in `window`. Simulations redraw them, or `other`, at random."""
    flat = points.shape[1] == 2
    correction = choice(correction or CORRECTIONS[not flat], CORRECTIONS, "correction")
    if correction == "isotropic" and not flat:
        raise InputError("The isotropic correction is for two dimensions; set correction= to translation.")
    if simulations < 0 or (r_max is not None and not 0 < r_max < np.inf):
        raise InputError("r_max= must be positive, and simulations= 0 or more.")
    count = len(points if other is None else other)
    r = np.linspace(0, r_max or _within_reach(default_radius(window, count), points, window), _RADII)
    curve = _measure(points, other, window, r, correction)
    rng = np.random.default_rng(seed)
    if not simulations:
        return curve
    draws = (window.sample(count, rng) for _ in range(simulations))
    pairs = ((drawn, None) if other is None else (points, drawn) for drawn in draws)
    runs = [_measure(first, second, window, r, correction) for first, second in pairs]
    curves = np.array([run.lcf for run in runs])
    aucs = [run.auc for run in runs]
    return replace(
        curve, envelope=(curves.min(axis=0), curves.max(axis=0)), auc_envelope=(min(aucs), max(aucs))
    )


def shown_radii(r: np.ndarray) -> np.ndarray:
    """Whether a plot shows each. At the smallest, a few pairs decide the curve."""
    return r >= r.max() / 50
