"""The provider, and its one setting."""

from __future__ import annotations

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider

from .algorithm import CommandAlgorithm
from .engine import INTERFACE, SETTING
from .install import InstallAlgorithm


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "spatialrisk"

    def name(self) -> str:
        return "spatialrisk"

    def load(self) -> bool:
        title = "Path of an existing spatialrisk command (optional)"
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        ProcessingConfig.addSetting(Setting(self.name(), SETTING, title, ""))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(SETTING)

    def loadAlgorithms(self) -> None:
        self.addAlgorithm(InstallAlgorithm())
        for name in INTERFACE["groups"]:
            self.addAlgorithm(CommandAlgorithm(name))

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "geojson", "csv"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False


class Plugin:
    def __init__(self) -> None:
        self.provider: Provider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self.provider)
