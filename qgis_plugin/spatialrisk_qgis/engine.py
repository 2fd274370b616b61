"""Find the engine and run it. Its GDAL clashes with QGIS's own, so it is always a subprocess."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsApplication, QgsProcessingException

from . import environment, rasters

HERE = Path(__file__).parent
INTERFACE = json.loads((HERE / "interface.json").read_text(encoding="utf-8"))
SETTING = "SPATIALRISK_COMMAND"
WINDOWS = os.name == "nt"

_PATIENCE = 5  # seconds for the engine to clear away what it half wrote
_INSTALL = "In the Processing Toolbox, open spatialrisk > Install the engine, and click Run."
_CHANGE = (
    f"Change or clear it in Settings > Options > Processing > Providers > spatialrisk, or in the variable "
    f"{SETTING}."
)
_PROGRESS = re.compile(r"Progress: (\d+)% (.*)")


def environment_folder() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "spatialrisk-engine"


def installed(program: str) -> Path:
    return environment_folder() / (f"Scripts/{program}.exe" if WINDOWS else f"bin/{program}")


def _stop(process: subprocess.Popen[str], request: Path | None) -> None:
    """Ask first, by a file, since Windows has no signal for a process without a console."""
    if request:
        request.touch()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_PATIENCE)
            return
    if WINDOWS:  # the command is a launcher, whose child must go too
        subprocess.run(
            ["taskkill", "/PID", str(process.pid), "/T", "/F"],
            capture_output=True,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _relay(stream: Any, feedback: Any, messages: list[str]) -> None:
    for line in map(str.rstrip, stream):
        if found := _PROGRESS.fullmatch(line):
            feedback.setProgress(int(found[1]))
            if found[1] == "0":
                feedback.setProgressText(found[2])
        elif line:
            messages.append(line)


def run(
    command: list[str], feedback: Any, variables: dict[str, str] | None = None, stop: Path | None = None
) -> str:
    """The standard output of `command`. It ends by itself once the file `stop` exists."""
    variables = environment.variables() | (variables or {})
    platform = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {"start_new_session": True}
    messages: list[str] = []
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env=variables,
                encoding="utf-8",
                errors="replace",
                **platform,
            )
        except OSError as error:
            raise QgsProcessingException(f"Cannot run {command[0]} ({error.strerror}). {_INSTALL}") from error
        reader = threading.Thread(target=_relay, args=(process.stderr, feedback, messages))
        with process:
            reader.start()
            while reader.is_alive():
                reader.join(0.1)
                if feedback.isCanceled() and process.poll() is None:
                    _stop(process, stop)
        if feedback.isCanceled():
            was_finished = stop is not None and process.returncode == 0
            outcome = (
                "the job had already finished, and its output stays"
                if was_finished
                else "nothing was written"
            )
            raise QgsProcessingException(f"Cancelled; {outcome}.")
        if process.returncode:
            raise QgsProcessingException(
                "\n".join(messages[-15:]) or f"{command[0]} ended with status {process.returncode}."
            )
        for message in messages:
            feedback.pushWarning(message)
        output.seek(0)
        return output.read()


def run_job(arguments: list[str], feedback: Any) -> str:
    """The arguments go in a file, since a few hundred rasters would pass Windows' limit on a command line."""
    job = rasters.scratch() / "arguments.json"
    job.write_text(json.dumps(arguments), encoding="utf-8")
    stop = job.with_name("stop")
    variables = {"SPATIALRISK_STOP_FILE": str(stop)} | rasters.gdal_variables()
    return run([find(feedback), "--arguments", str(job)], feedback, variables, stop)


def find(feedback: Any) -> str:
    """The engine's command, once it has shown that it is this plugin's version."""
    named = os.environ.get(SETTING) or ProcessingConfig.getSetting(SETTING)
    command = shutil.which(named or str(installed("spatialrisk")))
    advice = f"{_CHANGE} Or let the plugin use its own: {_INSTALL}" if named else _INSTALL
    if command is None:
        raise QgsProcessingException(
            f"The spatialrisk engine {f'{named} was not found' if named else 'is not installed'}. {advice}"
        )
    try:
        version = run([command, "--version"], feedback).strip()
    except QgsProcessingException as error:
        if feedback.isCanceled():
            raise
        raise QgsProcessingException(
            f"The spatialrisk engine {command} does not start ({error}). {advice}"
        ) from error
    if version != f"spatialrisk {INTERFACE['version']}":
        raise QgsProcessingException(
            f"This plugin needs the engine's version {INTERFACE['version']}, but {command} says "
            f"{version!r}. {advice}"
        )
    return command
