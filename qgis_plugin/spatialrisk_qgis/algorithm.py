"""One Processing algorithm for each of the engine's commands."""

from __future__ import annotations

import glob
import json
import re
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from qgis import core

from . import engine
from .arguments import arguments, resolved
from .parameters import OUTPUTS, key, make_parameter
from .rasters import clear_scratch
from .styles import Classes, Styler

_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)")
_OUTPUT_TYPES = {
    ".tif": core.QgsProcessingOutputRasterLayer,
    ".gpkg": core.QgsProcessingOutputVectorLayer,
    ".csv": core.QgsProcessingOutputVectorLayer,
    ".html": core.QgsProcessingOutputHtml,
}


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _classes(facts: dict[str, Any]) -> Classes:
    known = facts.get("diagnostics", facts)
    codes = known.get("class_codes", known.get("classes")) or {}
    return {name: (code, known["class_colours"][name]) for name, code in codes.items()}


def _load(context: Any, path: Path, output: str, style: str, facts: dict[str, Any]) -> None:
    if context.willLoadLayerOnCompletion(str(path)):
        details = context.layerToLoadOnCompletionDetails(str(path))
    elif output == "OUT" and style not in ("prediction", ""):  # the dialog's tick box said no
        return
    else:
        details = core.QgsProcessingContext.LayerDetails(path.stem, context.project(), output)
    details.setPostProcessor(Styler(style, _classes(facts)))
    context.addLayerToLoadOnCompletion(str(path), details)


class CommandAlgorithm(core.QgsProcessingAlgorithm):
    def __init__(self, command: str) -> None:
        super().__init__()
        self.command = command
        self.interface = engine.INTERFACE["commands"][command]

    def name(self) -> str:
        return self.command

    def displayName(self) -> str:
        return self.interface["title"]

    def shortHelpString(self) -> str:
        flags = f"Each parameter is the flag of that name in <code>spatialrisk {self.command}</code>."
        return "\n".join([self.interface["description"], *self.interface["guidance"], flags])

    def createInstance(self) -> CommandAlgorithm:
        return CommandAlgorithm(self.command)

    def initAlgorithm(self, configuration: Any = None) -> None:
        options = self.interface["options"]
        for option in options:
            self.addParameter(make_parameter(option, key({"flag": option["parent"] or options[0]["flag"]})))
        for name, (file, _) in self.interface["files"].items():
            self.addOutput(_OUTPUT_TYPES[Path(file).suffix](name, _title(name)))
        for name in self.interface["numbers"]:
            self.addOutput(core.QgsProcessingOutputNumber(name, _title(name)))
        for name in (*self.interface["words"], "json"):
            self.addOutput(core.QgsProcessingOutputString(name.upper(), _title(name)))

    def _destination(
        self, option: dict[str, Any], parameters: dict[str, Any], context: Any, on_points: bool
    ) -> str:
        ask = self.parameterAsOutputLayer if option["kind"] == "layer-file" else self.parameterAsFileOutput
        path = ask(parameters, key(option), context)
        if on_points and option["kind"] == "maps" and not Path(path).suffix:
            return str(Path(path, "target.gpkg"))
        if on_points and option["kind"] == "map-file" and path.endswith(".tif"):
            return str(Path(path).with_suffix(".gpkg"))
        return path

    def prepareAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> bool:
        """The only step that runs in the main thread, where the project's layers live."""
        self._line = [self.command, "--json", "--progress"]
        self._outputs = {}
        on_points = bool(self.parameterDefinition("PREDICTORS")) and not parameters.get("PREDICTORS")
        for option in self.interface["options"]:
            if option["kind"] not in OUTPUTS:
                self._line += arguments(self, option, parameters, context)
            elif path := self._destination(option, parameters, context, on_points):
                self._line.append(f"--{option['flag']}={path}")
                self._outputs[key(option)] = path
        return True

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        results = dict(self._outputs)
        try:
            results["JSON"] = engine.run_job(list(map(resolved, self._line)), feedback)
        except core.QgsProcessingException as error:
            for out in map(Path, self._outputs.values()):  # what an engine that had to be killed left
                for scratch in out.parent.glob(f".{glob.escape(out.name)}.partial-*"):
                    shutil.rmtree(scratch, ignore_errors=True)
            raise core.QgsProcessingException(self._in_titles(str(error))) from None
        finally:
            clear_scratch()
        facts = json.loads(results["JSON"])
        return results | self._figures(facts, feedback) | self._layers(Path(results["OUT"]), facts, context)

    def _in_titles(self, message: str) -> str:
        """The engine names its flags; here the same options are the dialog's fields."""

        def title(found: re.Match[str]) -> str:
            parameter = self.parameterDefinition(key({"flag": found[1]}))
            return f"“{parameter.description()}”" if parameter else found[0]

        return _FLAG.sub(title, message)

    def _figures(self, facts: dict[str, Any], feedback: Any) -> dict[str, Any]:
        figures = {name.upper(): facts[name] for name in self.interface["words"] if name in facts}
        for name, (first, *rest) in self.interface["numbers"].items():
            figures[name] = reduce(getitem, rest, facts[first]) if first in facts else None
        for line in [
            *(f"{_title(name)}: {value}" for name, value in figures.items()),
            *(f"Model: {model}." for model in filter(None, [facts.get("diagnostics", {}).get("model")])),
            *facts.get("reasons", []),
            *(f"Totals: {reason}" for reason in facts.get("totals_reasons") or []),
            *facts.get("notes", []),
            *("{name} ({source}): {role}, since {reason}.".format(**row) for row in facts.get("inputs", [])),
        ]:
            feedback.pushInfo(line)
        return figures

    def _layers(self, out: Path, facts: dict[str, Any], context: Any) -> dict[str, str]:
        if self.interface["style"] is not None:
            _load(context, out, "OUT", self.interface["style"], facts)
        found = {}
        for name, (file, style) in self.interface["files"].items():
            path = out if out.is_file() and name == "TARGET_POINTS" else out / file
            if path.exists():
                found[name] = str(path)
                if name != "REPORT":
                    _load(context, path, name, style, facts)
        return found
