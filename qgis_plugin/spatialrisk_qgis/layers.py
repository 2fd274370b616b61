"""How a run's layers arrive in the project: in a group, named for a reader, with only the map switched on."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from qgis import core

from .styles import Classes, style

_MAPS = (
    "PREDICTION",
    "SUITABILITY",
    "N_SPECIES",
    "TARGET_POINTS",
    "APPLICABILITY",
)  # the first found is shown
_alive: list[Any] = []  # QGIS keeps only the C++ half of a post-processor, so Python must keep its own


def titled(name: str) -> str:
    return name.replace("_", " ").capitalize()


def free_group(name: str, project: Any) -> str:
    """QGIS would add to a group of the same name, and so mix two runs."""
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(each for each in names if not (project and project.layerTreeRoot().findGroup(each)))


def _classes(facts: dict[str, Any]) -> Classes:
    known = facts.get("diagnostics", facts)
    codes = known.get("class_codes", known.get("classes")) or {}
    return {name: (code, known["class_colours"][name]) for name, code in codes.items()}


class _Finisher(core.QgsProcessingLayerPostProcessorInterface):
    """Styles one layer. QGIS has logged every output by now, so the run's last layer repeats the answer."""

    def __init__(self, name: str, facts: dict[str, Any], waiting: set[Any], is_shown: bool) -> None:
        super().__init__()
        self.name = name
        self.classes = _classes(facts)
        self.answer = facts["answer"]
        self.waiting = waiting
        self.is_shown = is_shown
        waiting.add(self)
        _alive.append(self)

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        style(layer, self.name, self.classes)
        if node := context.project().layerTreeRoot().findLayer(layer.id()):
            node.setItemVisibilityChecked(self.is_shown)
            node.setExpanded(self.is_shown)
        self.waiting.discard(self)
        if not self.waiting:
            feedback.pushInfo(f"\n{self.answer}\n")


def load_single(context: Any, path: Path, name: str, facts: dict[str, Any]) -> None:
    """The output that is one layer, coloured as the map or field `name`."""
    if context.willLoadLayerOnCompletion(str(path)):
        details = context.layerToLoadOnCompletionDetails(str(path))
    elif name in ("prediction", ""):  # such an output has no tick box to say no
        details = core.QgsProcessingContext.LayerDetails(path.stem, context.project(), "OUT")
    else:
        return
    details.setPostProcessor(_Finisher(name, facts, set(), True))
    context.addLayerToLoadOnCompletion(str(path), details)


def load_group(
    context: Any, group: str, files: Mapping[str, tuple[Path, str]], facts: dict[str, Any]
) -> None:
    """`files` has each output's path and style. The map lies lowest, so whatever is ticked next shows."""
    shown = next((output for output in _MAPS if output in files), None)
    waiting: set[Any] = set()
    for place, (output, (path, name)) in enumerate(files.items(), 1):
        title = facts.get("layer_titles", {}).get(path.stem, titled(path.stem))
        details = core.QgsProcessingContext.LayerDetails(title, context.project(), output)
        details.forceName = True
        details.groupName = group
        details.layerSortKey = -1 if path.suffix == ".csv" else 0 if output == shown else place
        details.setPostProcessor(_Finisher(name, facts, waiting, shown in (output, None)))
        context.addLayerToLoadOnCompletion(str(path), details)
