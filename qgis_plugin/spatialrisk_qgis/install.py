"""Make the engine's environment in the user's profile, with uv and without QGIS's own Python."""

from __future__ import annotations

import hashlib
import io
import json
import platform
import sys
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from qgis.core import (
    QgsBlockingNetworkRequest,
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputString,
    QgsProcessingParameterFile,
)
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkRequest

from . import engine

_NETWORK = "Check the connection, and the proxy under Settings > Options > Network."


def uv_wheel(wheels: list[dict[str, str]], system: str, machine: str) -> dict[str, str]:
    """The wheel that suits the values of `sys.platform` and `platform.machine()`."""
    is_arm = machine.lower() in ("arm64", "aarch64")
    tags = {
        "win32": ("win_amd64",),  # Windows on ARM runs it too, and few libraries have wheels for that
        "darwin": ("macosx", "arm64" if is_arm else "x86_64"),
        "linux": ("manylinux", "aarch64" if is_arm else machine),
    }.get(system, (system,))
    for wheel in wheels:
        if all(tag in wheel["url"].rpartition("/")[2] for tag in tags):
            return wheel
    raise QgsProcessingException(
        f"There is no installer for {system} on {machine}. Install the spatialrisk command yourself, and "
        "give its path under Settings > Options > Processing > Providers > spatialrisk."
    )


def _fetch_uv(folder: Path, feedback: Any) -> str:
    """The build that the plugin was packed for, through QGIS's own network settings."""
    wheels = json.loads((engine.HERE / "uv.json").read_text(encoding="utf-8"))
    wheel = uv_wheel(wheels, sys.platform, platform.machine())
    request = QgsBlockingNetworkRequest()
    failure = request.get(QNetworkRequest(QUrl(wheel["url"])), True, feedback)
    if failure != QgsBlockingNetworkRequest.ErrorCode.NoError or feedback.isCanceled():
        raise QgsProcessingException(f"Cannot download the installer ({request.errorMessage()}). {_NETWORK}")
    content = bytes(request.reply().content())
    if f"sha256:{hashlib.sha256(content).hexdigest()}" != wheel["hash"]:
        raise QgsProcessingException(f"The installer was changed on its way here, and is not run. {_NETWORK}")
    program = folder / ("uv.exe" if engine.WINDOWS else "uv")
    with ZipFile(io.BytesIO(content)) as archive:
        member = next(name for name in archive.namelist() if name.endswith(f"/scripts/{program.name}"))
        folder.mkdir(parents=True, exist_ok=True)
        program.write_bytes(archive.read(member))
    program.chmod(0o755)
    return str(program)


class InstallAlgorithm(QgsProcessingAlgorithm):
    def name(self) -> str:
        return "install"

    def displayName(self) -> str:
        return "Install the engine"

    def shortHelpString(self) -> str:
        return (
            "Run this once, and again after upgrading the plugin. It downloads the engine's libraries "
            "(about 1 GB on disk) into your QGIS profile, and a Python if the computer has none that suits. "
            "It uses QGIS's proxy, compiles nothing, and changes nothing in QGIS itself."
        )

    def createInstance(self) -> InstallAlgorithm:
        return InstallAlgorithm()

    def initAlgorithm(self, configuration: Any = None) -> None:
        text = "Python 3.11 or later to build on (default: find or download one)"
        self.addParameter(QgsProcessingParameterFile("PYTHON", text, optional=True))
        self.addOutput(QgsProcessingOutputString("COMMAND", "The engine's command"))

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        wheel = next(engine.HERE.glob("spatialrisk-*.whl"), None)
        if wheel is None:
            raise QgsProcessingException(
                "This copy of the plugin holds no engine; install it from the zip that "
                "qgis_plugin/build.py makes."
            )
        environment = engine.environment_folder()
        tools = environment.with_name("spatialrisk-tools")
        feedback.setProgressText("Downloading the installer")
        # The system's certificates, since an office's proxy often signs with one of its own.
        uv = [
            _fetch_uv(tools, feedback),
            "--quiet",
            "--no-cache",
            "--system-certs",
            "--directory",
            str(tools),
        ]
        places = {"UV_PYTHON_INSTALL_DIR": str(tools / "python")}
        python = self.parameterAsFile(parameters, "PYTHON", context) or engine.INTERFACE["pythons"]

        feedback.setProgress(5)
        feedback.setProgressText("Making the environment")
        engine.run(
            [*uv, "venv", "--no-project", "--clear", "--python", python, str(environment)], feedback, places
        )
        feedback.setProgress(15)
        feedback.setProgressText("Downloading the engine's libraries; this takes a few minutes")
        options = ["--python", str(engine.installed("python")), "--only-binary", ":all:"]
        engine.run([*uv, "pip", "install", *options, str(wheel)], feedback, places)
        command = str(engine.installed("spatialrisk"))
        feedback.pushInfo(f"Installed {engine.run([command, '--version'], feedback)}")
        return {"COMMAND": command}
