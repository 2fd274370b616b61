"""Run one function on every chunk of a raster: on local threads, or on a Dask cluster."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import rasterio

from spatialrisk.errors import InputError
from spatialrisk.numerics.parallel import cores, keep_serial, serial_blas, spans

Item = TypeVar("Item")
Result = TypeVar("Result")

GDAL_CACHE_BYTES = 128 * 2**20  # GDAL's default is a twentieth of the machine's memory
_MOST_THREADS = 8  # each holds a chunk, so more would make memory grow with the machine


def _forget_dask_threads() -> None:
    """Dask keeps its pools, but a forked child has none of their threads, and would wait for ever."""
    if threaded := sys.modules.get("dask.threaded"):
        vars(threaded).update(default_pool=None, pools=defaultdict(dict))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_dask_threads)


def _client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].get_client()
    except ValueError:
        return None


def _guarded(work: Callable[[Item], Result], item: Item) -> Result:
    keep_serial()
    with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES):
        return work(item)


def _on_cluster(client: Any, work: Any, items: Sequence[Any]) -> list[Any]:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        return client.gather([client.submit(_guarded, work, item, pure=False) for item in items])
    except (KilledWorker, CancelledError, CommClosedError) as error:
        raise InputError(
            f"The Dask cluster failed ({type(error).__name__}); check that its scheduler runs, and that its "
            "workers have spatialrisk and enough memory, or run without it."
        ) from error


def map_chunks(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`work` on each item, in order. Only a few results are held at a time."""
    if client := _client():
        # As a task, not scattered data, the function is sent once and survives the loss of a worker.
        shared = client.submit(lambda: work, pure=False)
        for batch in spans(len(items), 4 * max(sum(client.nthreads().values()), 1)):
            yield from _on_cluster(client, shared, items[batch])
        return
    threads = min(cores(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        for batch in spans(len(items), 4 * threads):
            with serial_blas():
                results = list(pool.map(partial(_guarded, work), items[batch]))
            yield from results


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send chunks to the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}; start one, or leave out scheduler=."
        ) from error
    with client:
        yield
