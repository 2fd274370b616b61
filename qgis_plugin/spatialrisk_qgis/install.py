"""Make the engine's environment in the user's profile."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputString,
    QgsProcessingParameterFile,
)

from . import engine


def _own_python() -> str:
    """Inside QGIS, `sys.executable` may be QGIS itself."""
    prefix, beside = Path(sys.base_prefix), Path(sys.executable).parent
    places = [
        prefix / "python.exe",
        prefix / "bin/python3",
        beside / "bin/python3",
        beside / "python3",
        beside / "python",
    ]
    found = next((place for place in places if place.is_file()), None)
    if found is None or sys.version_info[:2] < tuple(engine.INTERFACE["python"]):
        raise QgsProcessingException(
            "This QGIS has no Python 3.11 or later to build on; install one, and choose it under Python."
        )
    return str(found)


class InstallAlgorithm(QgsProcessingAlgorithm):
    def name(self) -> str:
        return "install"

    def displayName(self) -> str:
        return "Install the engine"

    def shortHelpString(self) -> str:
        return (
            "Run this once, and again after upgrading the plugin. It downloads the engine's libraries "
            "(about 1 GB on disk) into your QGIS profile, and changes nothing in QGIS itself."
        )

    def createInstance(self) -> InstallAlgorithm:
        return InstallAlgorithm()

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.addParameter(
            QgsProcessingParameterFile("PYTHON", "Python 3.11 or later (default: QGIS's own)", optional=True)
        )
        self.addOutput(QgsProcessingOutputString("COMMAND", "The engine's command"))

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        wheel = next(engine.HERE.glob("spatialrisk-*.whl"), None)
        if wheel is None:
            raise QgsProcessingException(
                "This copy of the plugin holds no engine; install it from the zip that `make plugin` builds."
            )
        chosen = self.parameterAsFile(parameters, "PYTHON", context)
        feedback.setProgressText("Making the environment")
        engine.run(
            [chosen or _own_python(), "-m", "venv", "--clear", str(engine.environment_folder())],
            feedback,
            not chosen,
        )
        feedback.setProgress(10)
        feedback.setProgressText("Downloading the engine's libraries; this takes a few minutes")
        pip = [
            str(engine.installed("python")),
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--prefer-binary",
        ]
        engine.run([*pip, str(wheel)], feedback)
        command = str(engine.installed("spatialrisk"))
        feedback.pushInfo(f"Installed {engine.run([command, '--version'], feedback)}")
        return {"COMMAND": command}
