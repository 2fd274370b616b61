"""What each algorithm's dialog holds: all of a command, or the part that one job needs."""

from __future__ import annotations

from typing import Any

from .engine import INTERFACE


def _for_job(option: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
    flag = option["flag"]
    return option | {
        "label": job["labels"].get(flag, option["label"]),
        "required": flag in job["needs"],
        "advanced": flag not in (*job["needs"], *job["shows"], "out"),
    }


def dialog(name: str) -> dict[str, Any]:
    job = INTERFACE["jobs"].get(name)
    command = INTERFACE["commands"][job["command"] if job else name]
    first = next((each["flag"] for each in command["options"] if each["kind"] == "layer"), None)
    options = {each["flag"]: each | {"parent": each["parent"] or first} for each in command["options"]}
    if not job:
        # QGIS prints every output into the log, so only these dialogs, which models build on, give the JSON.
        return command | {"command": name, "options": list(options.values()), "gives_json": True}
    flags = [
        flag for flag in dict.fromkeys([*job["needs"], *job["shows"], *options]) if flag not in job["lacks"]
    ]
    own = [_for_job(options[flag], job) for flag in flags]
    return command | job | {"description": "", "options": own, "gives_json": False}
