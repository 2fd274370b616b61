"""The scenarios of Serov et al.'s Table 1, as their public code draws them.

`sr.synthetic.scenario` follows the paper's text. Their code (awesomeslayer/Importance-reweighting) differs:
mixtures are not confined to the domain, the response has the run's Σmax, a centred cluster has 30 components,
and a crop keeps only the first components.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spatialrisk.synthetic import _SIDE, _Mixture

POINTS = 10_000
Draw = Callable[[np.random.Generator, int], np.ndarray]


def _by_component(mixture: _Mixture, rng: np.random.Generator, n: int) -> np.ndarray:
    """Points in the order of their components, as scikit-learn's mixtures give them."""
    counts = rng.multinomial(n, mixture.shares)
    return np.vstack(list(map(rng.multivariate_normal, mixture.means, mixture.covariances, counts)))


def clusters(largest: float) -> Draw:
    return lambda rng, dimensions: _by_component(_Mixture.random(rng, dimensions, largest), rng, POINTS)


def cropped(largest: float) -> Draw:
    def draw(rng: np.random.Generator, dimensions: int) -> np.ndarray:
        mixture = _Mixture.random(rng, dimensions, largest)
        points = np.empty((0, dimensions))
        while len(points) < POINTS:
            drawn = _by_component(mixture, rng, POINTS if len(points) else 3 * POINTS)
            points = np.vstack([points, drawn[drawn[:, 1] < _SIDE / 2]])
        return points[:POINTS]

    return draw


def centred(largest: float) -> Draw:
    def draw(rng: np.random.Generator, dimensions: int) -> np.ndarray:
        mixture = _Mixture.random(rng, dimensions, largest)
        return _by_component(replace(mixture, means=np.full_like(mixture.means, _SIDE / 2)), rng, POINTS)

    return draw


def correlated(variance: float, correlation: float) -> Draw:
    """One centred Gaussian, with the same correlation between every two features."""

    def draw(rng: np.random.Generator, dimensions: int) -> np.ndarray:
        covariance = variance * (correlation + (1 - correlation) * np.eye(dimensions))
        return rng.multivariate_normal(np.full(dimensions, _SIDE / 2), covariance, POINTS)

    return draw


def uniform(rng: np.random.Generator, dimensions: int) -> np.ndarray:
    return rng.uniform(0, _SIDE, (POINTS, dimensions))


class Scenario(NamedTuple):
    source: Draw
    target: Draw
    response: float = 50  # its Σmax

    def draw(self, dimensions: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The shuffled source and target, each with its response."""
        rng = np.random.default_rng([seed, dimensions])
        response = _Mixture.random(rng, dimensions, self.response)
        sides = [rng.permutation(draw(rng, dimensions)) for draw in (self.source, self.target)]
        return [(points, response.log_density(points)) for points in sides]


TABLE_1 = {
    "cropped to full": Scenario(cropped(50), clusters(400)),
    "full to cropped": Scenario(clusters(400), cropped(50)),
    "expansion": Scenario(centred(50), clusters(10)),
    "contraction": Scenario(clusters(10), centred(50)),
    "diagonal to rotated": Scenario(correlated(150, 0), centred(150)),
    "rotated to diagonal": Scenario(centred(150), correlated(150, 0)),
    "mixture to uniform": Scenario(clusters(50), uniform),
    "uniform to mixture": Scenario(uniform, clusters(50)),
}
# Where NW is far from the paper's, one thing is changed. These were chosen with the paper's NW in view, so
# they explain a difference, and are no part of the comparison.
PROBES = {
    "full to cropped": Scenario(centred(50), cropped(50)),
    "diagonal to rotated": Scenario(correlated(150, 0), correlated(150, 0.8)),
    "rotated to diagonal": Scenario(correlated(150, 0.8), correlated(150, 0)),
    "mixture to uniform": Scenario(clusters(70), uniform, response=70),
}
# The supplement's sweep over the source's Σmax. 50 to uniform is in Table 1.
SWEEP = {
    f"Σmax {largest} to {name}": Scenario(clusters(largest), target, response=largest)
    for name, target in (("uniform", uniform), ("mixture", clusters(400)))
    for largest in (10, 50, 150, 400)
    if (largest, name) != (50, "uniform")
}
