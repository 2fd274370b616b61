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
from .arguments import ROW_NUMBER, arguments, resolved
from .dialogs import dialog
from .layers import free_group, load_group, load_single, titled
from .parameters import OUTPUTS, key, make_parameter
from .rasters import clear_scratch

_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)")
_OUTPUT_TYPES = {
    ".tif": core.QgsProcessingOutputRasterLayer,
    ".gpkg": core.QgsProcessingOutputVectorLayer,
    ".csv": core.QgsProcessingOutputVectorLayer,
    ".html": core.QgsProcessingOutputHtml,
}


class CommandAlgorithm(core.QgsProcessingAlgorithm):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.interface = dialog(name)
        self.command = self.interface["command"]

    def name(self) -> str:
        return self._name

    def group(self) -> str:
        return engine.INTERFACE["groups"][self._name]

    def groupId(self) -> str:
        return re.sub("[^a-z]", "", self.group().lower())

    def displayName(self) -> str:
        return self.interface["title"]

    def shortHelpString(self) -> str:
        flags = f"Each parameter is the flag of that name in <code>spatialrisk {self.command}</code>."
        return "\n".join(filter(None, [self.interface["description"], *self.interface["guidance"], flags]))

    def createInstance(self) -> CommandAlgorithm:
        return CommandAlgorithm(self._name)

    def initAlgorithm(self, configuration: Any = None) -> None:
        for option in self.interface["options"]:
            self.addParameter(make_parameter(option))
        for name, (file, _) in self.interface["files"].items():
            self.addOutput(_OUTPUT_TYPES[Path(file).suffix](name, titled(name)))
        for name in self.interface["numbers"]:
            self.addOutput(core.QgsProcessingOutputNumber(name, titled(name)))
        for name in (*self.interface["words"], *["json"] * self.interface["gives_json"]):
            self.addOutput(core.QgsProcessingOutputString(name.upper(), titled(name)))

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
        self._group = free_group(parameters.get("TITLE") or self.displayName(), context.project())
        has_rasters = parameters.get("PREDICTORS") or parameters.get("MAP")
        on_points = bool(self.parameterDefinition("PREDICTORS")) and not has_rasters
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
            text = engine.run_job(list(map(resolved, self._line)), feedback)
        except core.QgsProcessingException as error:
            for out in map(Path, self._outputs.values()):  # what an engine that had to be killed left
                for scratch in out.parent.glob(f".{glob.escape(out.name)}.partial-*"):
                    shutil.rmtree(scratch, ignore_errors=True)
            raise core.QgsProcessingException(self._in_titles(str(error))) from None
        finally:
            clear_scratch()
        facts = json.loads(text)
        if self.interface["gives_json"]:
            results["JSON"] = text
        return results | self._figures(facts, feedback) | self._layers(Path(results["OUT"]), facts, context)

    def _in_titles(self, message: str) -> str:
        """The engine names its flags; here the same options are the dialog's fields."""

        def title(found: re.Match[str]) -> str:
            parameter = self.parameterDefinition(key({"flag": found[1]}))
            return f"“{re.split('[:;,]| [(]', parameter.description())[0]}”" if parameter else found[0]

        return _FLAG.sub(title, message)

    def _figures(self, facts: dict[str, Any], feedback: Any) -> dict[str, Any]:
        figures = {name.upper(): facts[name] for name in self.interface["words"] if name in facts}
        for name, (first, *rest) in self.interface["numbers"].items():
            figures[name] = reduce(getitem, rest, facts[first]) if first in facts else None
        inputs = [row for row in facts.get("inputs", []) if row["name"] != ROW_NUMBER]
        for line in [
            *("{name} ({source}): {role}, since {reason}.".format(**row) for row in inputs),
            *(f"Model: {model}." for model in filter(None, [facts.get("diagnostics", {}).get("model")])),
            *facts.get("notes", []),
            facts["answer"],
        ]:
            feedback.pushInfo(line)
        return figures

    def _layers(self, out: Path, facts: dict[str, Any], context: Any) -> dict[str, str]:
        if self.interface["style"] is not None:
            load_single(context, out, self.interface["style"], facts)
        found = {}
        for name, (file, style) in self.interface["files"].items():
            path = out if out.is_file() and name == "TARGET_POINTS" else out / file
            if path.exists():
                found[name] = (path, style)
        load_group(context, self._group, {name: found[name] for name in found if name != "REPORT"}, facts)
        return {name: str(path) for name, (path, _) in found.items()}
