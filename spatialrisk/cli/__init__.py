"""The `spatialrisk` command."""

from __future__ import annotations

import _thread
import atexit
import gc
import io
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from spatialrisk import InputError
from spatialrisk.cli import display
from spatialrisk.cli.parser import parse
from spatialrisk.cli.spelling import in_flags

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
            run = commands.Run(options=options, out=path, overwrite=overwrite, progress=progress)
            text, facts = getattr(commands, name)(run)
    if as_json:
        return json.dumps(facts, indent=2, allow_nan=False)
    return f"{text}\n\nWrote {out}" if out else text


def _show(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:  # as after `| head`; Python would flush to it again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _watch(request: Path) -> None:
    """Interrupt the command once that file exists. A program on Windows has no other way to ask."""
    while not request.exists():
        time.sleep(0.1)
    _thread.interrupt_main(signal.SIGTERM)


def main(arguments: list[str] | None = None) -> int:
    """Run a command: 0 for success, 2 for a user's error, 130 if interrupted."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cleans up
    # The libraries make a million lasting objects, which the collector would search often, and again at exit.
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if request := os.environ.get("SPATIALRISK_STOP_FILE"):
        threading.Thread(target=_watch, args=(Path(request),), daemon=True).start()
    try:
        _show(_run(*parse(arguments)))
    except InputError as error:
        display.say("Error", in_flags(str(error)))
        return 2
    except KeyboardInterrupt:
        display.say("Interrupted", "nothing was written.")
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)
        gc.set_threshold(*thresholds)
    return 0
