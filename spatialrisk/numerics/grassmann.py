"""Conjugate gradient over subspaces, each held as a matrix with orthonormal columns."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]


def orthonormal(matrix: np.ndarray) -> np.ndarray:
    """The nearest matrix with orthonormal columns."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def _tangent(point: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return vector - point @ (point.T @ vector)


def minimise(cost: Cost, start: np.ndarray, steps: int, tolerance: float) -> tuple[np.ndarray, bool]:
    """Polak-Ribière descent of `cost`, which returns its value and Euclidean gradient.

    It has converged once two steps in a row each gain less than `tolerance` of the cost.
    """
    point = orthonormal(start)
    value, gradient = cost(point)
    gradient = _tangent(point, gradient)
    direction = -gradient
    angle = 0.3
    stalled = 0
    for _ in range(steps):
        if np.vdot(gradient, direction) >= 0:
            direction = -gradient
        norm = float(np.linalg.norm(direction))
        if norm < 1e-10:
            return point, True
        slope = float(np.vdot(gradient, direction)) / norm
        for _ in range(12):
            trial = orthonormal(point + angle / norm * direction)
            new_value, new_gradient = cost(trial)
            # The lowest point of the parabola through both values gives the next length.
            bend = new_value - value - slope * angle
            best = -slope * angle**2 / (2 * bend) if bend > 0 else np.inf
            accepted = new_value <= value + 1e-4 * slope * angle
            angle = min(float(np.clip(best, angle / 5, angle * 3)), 1.0)
            if accepted:
                break
        else:
            return point, True
        new_gradient = _tangent(trial, new_gradient)
        memory = np.vdot(new_gradient, new_gradient - _tangent(trial, gradient)) / np.vdot(gradient, gradient)
        direction = max(memory, 0) * _tangent(trial, direction) - new_gradient
        stalled = stalled + 1 if value - new_value < tolerance * abs(value) else 0
        point = trial
        value = new_value
        gradient = new_gradient
        if stalled == 2:
            return point, True
    return point, False
