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
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsApplication, QgsProcessingException

HERE = Path(__file__).parent
INTERFACE = json.loads((HERE / "interface.json").read_text(encoding="utf-8"))
SETTING = "SPATIALRISK_COMMAND"
WINDOWS = os.name == "nt"

_QGIS_VARIABLES = (
    "PYTHONHOME",
    "PYTHONPATH",
    "GDAL_DRIVER_PATH",
    "GDAL_DATA",
    "PROJ_DATA",
    "PROJ_LIB",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
)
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


def _stop(process: subprocess.Popen[str]) -> None:
    """Ask first, so that the engine clears away what it half wrote."""
    if WINDOWS:  # the command is a launcher, whose child must go too
        subprocess.run(
            ["taskkill", "/PID", str(process.pid), "/T", "/F"],
            capture_output=True,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
        return
    os.killpg(process.pid, signal.SIGTERM)
    try:
        process.wait(3)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)


def _relay(stream: Any, feedback: Any, messages: list[str]) -> None:
    for line in map(str.rstrip, stream):
        if found := _PROGRESS.fullmatch(line):
            feedback.setProgress(int(found[1]))
            if found[1] == "0":
                feedback.setProgressText(found[2])
        elif line:
            messages.append(line)


def run(command: list[str], feedback: Any, python_home: bool = False) -> str:
    """The standard output of `command`. `python_home` is for QGIS's own Python, which may need it."""
    hidden = set(_QGIS_VARIABLES) - ({"PYTHONHOME"} if python_home else set())
    variables = {name: value for name, value in os.environ.items() if name not in hidden} | {
        "PYTHONUTF8": "1"
    }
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
                    _stop(process)
        if feedback.isCanceled():
            raise QgsProcessingException("Cancelled; nothing was written.")
        if process.returncode:
            raise QgsProcessingException(
                "\n".join(messages[-15:]) or f"{command[0]} ended with status {process.returncode}."
            )
        for message in messages:
            feedback.pushWarning(message)
        output.seek(0)
        return output.read()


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
