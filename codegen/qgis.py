"""What the QGIS plugin knows of the commands. It cannot import the engine, so it reads this as JSON."""

import json
from dataclasses import asdict
from typing import Any

from spatialrisk import __version__
from spatialrisk.declarations import COMMANDS
from spatialrisk.declarations.jobs import GROUPS, JOBS, JOBS_GROUP
from spatialrisk.declarations.parts import Command, Option, respelled

PYTHONS = ">=3.11,<3.13"  # those for which every platform has wheels of every library


def _option(option: Option) -> dict[str, Any]:
    return {
        "flag": option.flag,
        "kind": option.kind.widget,
        "label": option.label,
        "details": respelled(option.details, code=str, verb=str),
        "choices": option.choices,
        "default": option.default,
        "required": option.required,
        "advanced": option.advanced,
        "parent": option.parent,
    }


def _command(command: Command) -> dict[str, Any]:
    shown = ("title", "description", "guidance", "style", "files", "numbers", "words")
    return {name: getattr(command, name) for name in shown} | {"options": list(map(_option, command.options))}


def interface() -> str:
    groups = dict.fromkeys(JOBS, JOBS_GROUP) | {
        name: group for group, names in GROUPS.items() for name in names
    }
    content = {
        "version": __version__,
        "pythons": PYTHONS,
        "groups": groups,
        "jobs": {name: asdict(job) for name, job in JOBS.items()},
        "commands": {name: _command(command) for name, command in COMMANDS.items() if name in groups},
    }
    return json.dumps(content, indent=1) + "\n"
