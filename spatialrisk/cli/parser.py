"""From a command line to the keywords of the Python functions."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any, NoReturn

from spatialrisk import InputError, __version__
from spatialrisk.declarations import COMMANDS
from spatialrisk.declarations.parts import Option

_MANY = {"nargs": "+", "action": "extend"}
_KINDS: dict[str, dict[str, Any]] = {
    "integer": {"type": int, "metavar": "N"},
    "number": {"type": float, "metavar": "X"},
    "pair": {"nargs": 2, "metavar": ("EAST", "NORTH")},
    "dates": {"nargs": 2, "metavar": ("BEFORE", "AFTER")},
    "rasters": {**_MANY, "metavar": "RASTER"},
    "raster": {**_MANY, "metavar": "RASTER"},  # its tiles
    "names": {**_MANY, "metavar": "NAME"},
    "values": {**_MANY, "metavar": "VALUE"},
    "choices": _MANY,
    "choice": {},
    "field": {"metavar": "COLUMN"},
    "text": {"metavar": "TEXT"},
    "crs": {"metavar": "CRS"},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see {self.prog} --help.")


def _add(parser: Any, option: Option) -> None:
    text = option.label.replace("%", "%%")
    settings: dict[str, Any]
    if option.kind.widget == "switch":
        settings = {"action": "store_false" if option.off else "store_true"}
    else:
        settings = _KINDS.get(option.kind.widget, {"metavar": "PATH"})
        settings = settings | {"required": option.required, "choices": option.choices or None}
        if option.default is not None:
            shown = " ".join(option.default) if isinstance(option.default, tuple) else option.default
            text += f" (default: {shown})"
    flags = [f"--{flag}" for flag in option.spellings or [option.flag]]
    parser.add_argument(*flags, dest=option.name, help=text, **settings)


def _from_file(arguments: list[str] | None) -> list[str]:
    """The command's words. They come from a file where the line would be longer than the system allows."""
    given = sys.argv[1:] if arguments is None else arguments
    if len(given) != 2 or given[0] != "--arguments":
        return given
    try:
        listed = json.loads(Path(given[1]).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {given[1]} ({error}); give a JSON list of the command's words."
        ) from error
    if not isinstance(listed, list):
        raise InputError(f"{given[1]} holds no list; give a JSON list of the command's words.")
    return list(map(str, listed))


def parse(arguments: list[str] | None) -> tuple[str, dict[str, Any]]:
    """The command, and every option that has a value."""
    parser = _Parser(
        prog="spatialrisk",
        description="The real error of a map made from clustered or biased samples.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"spatialrisk {__version__}")
    parser.add_argument(
        "--arguments", metavar="FILE", help="Alone: read the command and its flags from a JSON list"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        own = commands.add_parser(
            name, help=command.description.split(". ")[0], description=command.description, allow_abbrev=False
        )
        more = own.add_argument_group("more options")
        for option in command.options:
            _add(more if option.advanced else own, option)
        own.add_argument("--json", action="store_true", help="Print one JSON object in place of the summary")
        more.add_argument(
            "--progress", action="store_true", help="Print progress as lines, where there is no terminal"
        )
    given = {
        name: value
        for name, value in vars(parser.parse_args(_from_file(arguments))).items()
        if value is not None
    }
    name = given.pop("command")
    if "arguments" in given:
        raise InputError("--arguments holds the whole command line, so it stands alone.")
    for option in COMMANDS[name].options:
        if option.kind.widget == "raster" and len(given.get(option.name, ())) == 1:  # a list is of its tiles
            (given[option.name],) = given[option.name]
        if option.default is not None:
            given.setdefault(option.name, option.default)
    return name, given
