"""The `spatialrisk` command."""

from __future__ import annotations

import atexit
import gc
import io
import json
import os
import sys
from pathlib import Path
from typing import Any

from spatialrisk import InputError
from spatialrisk.cancelling import cancellable
from spatialrisk.cli import display
from spatialrisk.cli.parser import parse
from spatialrisk.cli.spelling import in_flags
from spatialrisk.declarations import COMMANDS

_OBJECTS_PER_COLLECTION = 50_000


def _run(name: str, options: dict[str, Any]) -> str:
    if "predictors" in options:
        if "target" in options:
            raise InputError("--predictors and --target each name the target; give only one.")
        options["target"] = options.pop("predictors")
    as_json = options.pop("json")
    overwrite = options.pop("overwrite")
    out = options.pop("out", None)
    with display.progress(as_lines=options.pop("progress")) as progress:
        from spatialrisk.cli import commands

        path = Path(out).expanduser() if out else None
        with display.held_warnings():
            run = commands.Run(
                command=COMMANDS[name], options=options, out=path, overwrite=overwrite, progress=progress
            )
            text, facts = commands.carry_out(run)
    text = in_flags(text)
    if as_json:
        return json.dumps({"answer": text} | facts, indent=2, allow_nan=False)
    return f"{text}\n\nWrote {out}" if out else text


def _show(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:  # as after `| head`; Python would flush to it again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: list[str] | None = None) -> int:
    """Run a command: 0 for success, 2 for a user's error, 130 if interrupted."""
    # The libraries make a million lasting objects, which the collector would search often, and again at exit.
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    stop_file = os.environ.get("SPATIALRISK_STOP_FILE")
    try:
        with cancellable(Path(stop_file) if stop_file else None):
            text = _run(*parse(arguments))
        _show(text)
    except InputError as error:
        display.say("Error", in_flags(str(error)))
        return 2
    except KeyboardInterrupt:
        display.say("Interrupted", "nothing was written.")
        return 130
    finally:
        gc.set_threshold(*thresholds)
    return 0
