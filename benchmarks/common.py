"""What the benchmark scripts share: where the data are, timing, and tables."""

from __future__ import annotations

import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

SHARED = Path(os.environ.get("SPATIALRISK_SHARED", Path(__file__).resolve().parents[2] / "shared"))
CACHE = Path(__file__).resolve().parent / ".cache"


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """The result of a call, and its seconds."""
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def isolated(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result of a call in a new process, and that process's peak memory in GB."""
    with ProcessPoolExecutor(1, mp_context=get_context("forkserver")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


@cache
def _source() -> str:
    root = CACHE.parents[1]
    return joblib.hash(
        [
            path.read_bytes()
            for folder in ("spatialrisk", "benchmarks")
            for path in sorted((root / folder).rglob("*.py"))
        ]
    )


def remembered(name: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """The result of a call, kept until any source file changes, so that a long run can be resumed."""
    path = CACHE / "results" / joblib.hash((_source(), name, arguments))
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(work(*arguments), path)
    return joblib.load(path)


def show(title: str, table: pd.DataFrame, digits: str = ".3g") -> None:
    print(f"\n### {title}\n\n{table.to_markdown(floatfmt=digits)}", flush=True)
