"""Time the whole KMM fit, kernel included, beside dense cvxopt on the same problem.

python benchmarks/kmm.py [--n 10000] [--no-peer]
"""

from __future__ import annotations

import argparse
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from common import SHARED, isolated, show, timed
from sklearn.metrics.pairwise import rbf_kernel

import spatialrisk as sr

SHIFTED = [f"{data}, {shift}" for data in ("2-d", "3-d", "4-d", "biomass") for shift in ("mild", "strong")]
DENSE = ["4-d, none", "biomass, none", "4-d, mild, ridge", "200-d, mild"]


def biomass(shift: str, n: int, m: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    design = {"none": "simpleRandom", "mild": "clusterMedium", "strong": "clusterGapped"}[shift]
    samples = pd.read_parquet(SHARED / "data/agb_europe/samples.parquet")
    samples = samples[samples["design"] == design]
    truth = pd.read_parquet(SHARED / "data/agb_europe/truth.parquet").drop(columns=["x", "y", "agb"]).dropna()
    source = samples.sort_values("rep")[truth.columns].dropna().to_numpy(float)[:n]
    target = rng.permutation(truth.to_numpy(float))[:m]
    return tuple((side - source.mean(axis=0)) / source.std(axis=0) for side in (source, target))


def problem(case: str, n: int, m: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Source, target and ridge. A mild shift tilts one mixture; a strong one swaps it for another."""
    data, shift, *ridge = case.split(", ")
    rng = np.random.default_rng(1)
    if data == "biomass":
        source, target = biomass(shift, n, m, rng)
    elif data == "200-d":
        source, target = rng.normal(size=(n, 200)), rng.normal(0.05, 1, (m, 200))
    else:
        drawn = sr.synthetic.scenario("extrapolation", dimensions=int(data[0]), n=3 * n + m, random_state=1)
        source, (target, pool) = drawn.X[:n], np.split(drawn.X_target, [m])
        if shift != "strong":
            odds = np.exp((shift == "mild") * (pool[:, 0] - 50) / 40)
            source = pool[rng.choice(len(pool), n, replace=False, p=odds / odds.sum())]
    return source, target, 0.1 if ridge else 0.0


def ours(case: str, n: int, m: int) -> tuple[sr.KMM, float]:
    source, target, ridge = problem(case, n, m)
    return timed(sr.KMM(ridge=ridge).fit, source, X_target=target)


def dense_cvxopt(
    source: np.ndarray, target: np.ndarray, sigma: float, ridge: float, fixed_sum: bool = True
) -> np.ndarray:
    """The usual script, but with the bounds as a sparse matrix, which is faster."""
    from cvxopt import matrix, solvers, spmatrix

    n, gamma = len(source), 0.5 / sigma**2
    kernel = rbf_kernel(source, gamma=gamma)
    kernel.flat[:: n + 1] += ridge
    linear = n * rbf_kernel(source, target, gamma=gamma).mean(axis=1)
    bounds = spmatrix([-1.0] * n + [1.0] * n, range(2 * n), [*range(n)] * 2)
    limits = matrix([0.0] * n + [1000.0] * n)
    total = (matrix(1.0, (1, n)), matrix(float(n))) if fixed_sum else ()
    arguments = (matrix(kernel), matrix(-linear), bounds, limits, *total)
    return np.ravel(solvers.qp(*arguments, options={"show_progress": False})["x"])


def mmd2(weights: np.ndarray, source: np.ndarray, target: np.ndarray, sigma: float) -> float:
    """In double precision and without the package, so that both solvers have one judge."""
    points = np.vstack([source, target])
    signed = np.append(weights / len(source), np.full(len(target), -1 / len(target)))
    blocks = np.array_split(np.arange(len(points)), 40)
    return sum(signed[b] @ rbf_kernel(points[b], points, gamma=0.5 / sigma**2) @ signed for b in blocks)


def measure(case: str, n: int, m: int, runs: int = 1) -> dict[str, Any]:
    """The run of median time, each in a new process."""
    timings = sorted((isolated(ours, case, n, m) for _ in range(runs)), key=lambda run: run[0][1])
    (fit, seconds), peak = timings[runs // 2]
    print(f"{case}, n = {n:,}: {seconds:.2f} s, {peak:.2f} GB", file=sys.stderr)
    return {"case": case, "n": n, "m": m, "fit": fit, "converged": fit.converged_, "s": seconds, "GB": peak}


def beside_peer(row: dict[str, Any]) -> dict[str, Any]:
    fit, (source, target, ridge) = row["fit"], problem(row["case"], row["n"], row["m"])
    start = time.process_time()
    theirs, seconds = timed(dense_cvxopt, source, target, fit.bandwidth_, ridge)
    seconds = min(seconds, time.process_time() - start)  # a busy machine must not count against it
    print(f"{row['case']}: cvxopt {seconds:.0f} s", file=sys.stderr)
    return row | {
        "cvxopt s": seconds,
        "ratio": seconds / row["s"],
        "MMD²": mmd2(fit.weights_, source, target, fit.bandwidth_),
        "cvxopt MMD²": mmd2(theirs, source, target, fit.bandwidth_),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=10_000)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    n = options.n
    groups = {
        "Shifted": [measure(case, n, n, runs=3) for case in SHIFTED],
        "Dense solutions": [measure(case, n, n, runs=3) for case in DENSE],
        "Large": [measure(case, 10 * n, 100 * n) for case in ("2-d, mild", "4-d, strong")],
        "Large and dense": [measure(case, 5 * n, 5 * n) for case in (DENSE[0], *DENSE[2:])],
    }
    ratios = []
    for title, rows in groups.items():
        peer = rows[0]["n"] == n and not options.no_peer
        table = pd.DataFrame(map(beside_peer, rows) if peer else rows).drop(columns="fit").set_index("case")
        show(title, table, ".4g")
        if peer:
            ratios += list(table["ratio"])
    if ratios:
        print(f"\nRatio over {len(ratios)} cases: median {np.median(ratios):.0f}, worst {min(ratios):.0f}")


if __name__ == "__main__":
    main()
