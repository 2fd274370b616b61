"""spatialrisk for QGIS: a Processing provider that runs the engine in an environment of its own."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .provider import Plugin

    return Plugin()
