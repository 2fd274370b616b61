"""Progress and warnings, on standard error."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from spatialrisk.cli.spelling import in_flags


def say(kind: str, message: Any) -> None:
    print(f"{kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)


@contextmanager
def held_warnings() -> Iterator[None]:
    """Show each warning once, on one line, after the work has succeeded."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        say("Warning", in_flags(message))


@contextmanager
def progress(as_lines: bool) -> Iterator[Callable[[str, float], None]]:
    """A bar in a terminal; elsewhere nothing, or lines such as `Progress: 40% Writing the maps`."""
    if as_lines:
        last = [""]

        def line(step: str, done: float) -> None:
            if last[0] != (text := f"Progress: {done:.0%} {step}\n"):
                last[0] = text
                sys.stderr.write(text)

        yield line
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (TextColumn("{task.description:<34}", markup=False), BarColumn(), TaskProgressColumn())
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step, done: bar.update(task, description=step, completed=done)
