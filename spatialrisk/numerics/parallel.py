"""Blocks of array work on every core."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

cores = cache(cpu_count)
_state = threading.local()
_forked = False


def _after_fork() -> None:
    """A child has none of the threads in its parent's OpenMP pool, and would wait for them for ever."""
    global _forked
    _forked = True
    ThreadpoolController().limit(limits=1, user_api="openmp")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def forked() -> bool:
    """Whether this process is a fork, in which a library's lasting pool of threads cannot be trusted."""
    return _forked


@cache
def _controller(library: str) -> ThreadpoolController:
    import_module(library)  # it brings its own BLAS or OpenMP, which must be loaded to be found
    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """Keep BLAS on one thread: its idle threads spin, and take the cores from ours."""
    return _controller("scipy.linalg").limit(limits=1, user_api="blas")


def serial_libraries() -> AbstractContextManager[Any]:
    """The same for scikit-learn's threads too, which on a small job only stall a busy machine."""
    return _controller("sklearn").limit(limits=1)


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def keep_serial() -> None:
    """Mark this thread as one of a pool, so that it starts no pool of its own."""
    _state.nested = True


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on all cores, for work that releases the GIL. Results keep their order."""
    tasks = list(items)
    if len(tasks) <= 1 or getattr(_state, "nested", False):
        return [work(task) for task in tasks]
    with serial_blas(), ThreadPoolExecutor(cores(), initializer=keep_serial) as pool:
        return list(pool.map(work, tasks))
