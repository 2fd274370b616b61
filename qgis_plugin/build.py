"""Describe the commands to the plugin and, given the engine's wheel, pack both into a zip.

python qgis_plugin/build.py [WHEEL]
"""

from __future__ import annotations

import json
import sys
import tomllib
from dataclasses import asdict
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from spatialrisk import __version__
from spatialrisk.cli.options import COMMANDS

PLUGIN = Path(__file__).resolve().parent / "spatialrisk_qgis"
PYTHONS = ">=3.11,<3.13"  # those for which every platform has wheels of every library


def uv_wheels() -> str:
    """The address and digest of each platform's build of uv, which the plugin downloads as its installer."""
    lock = tomllib.loads((PLUGIN.parents[1] / "uv.lock").read_text(encoding="utf-8"))
    uv = next(package for package in lock["package"] if package["name"] == "uv")
    return json.dumps([{key: wheel[key] for key in ("url", "hash")} for wheel in uv["wheels"]])


def interface() -> str:
    commands = {name: asdict(command) for name, command in COMMANDS.items() if name != "demo"}
    return json.dumps({"version": __version__, "pythons": PYTHONS, "commands": commands}, indent=1) + "\n"


def pack(wheel: Path) -> Path:
    path = wheel.with_name(f"spatialrisk-qgis-{__version__}.zip")
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for file in (*sorted(PLUGIN.glob("*.*")), PLUGIN.parents[1] / "LICENSE", wheel):
            archive.write(file, f"{PLUGIN.name}/{file.name}")
        archive.writestr(f"{PLUGIN.name}/uv.json", uv_wheels())
    return path


if __name__ == "__main__":
    (PLUGIN / "interface.json").write_text(interface(), encoding="utf-8")
    for argument in sys.argv[1:]:
        print(pack(Path(argument)))
