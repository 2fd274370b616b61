"""Pack the plugin and the engine's wheel into a zip.

python qgis_plugin/build.py WHEEL
"""

from __future__ import annotations

import json
import sys
import tomllib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from spatialrisk import __version__

PLUGIN = Path(__file__).resolve().parent / "spatialrisk_qgis"


def uv_wheels() -> str:
    """The address and digest of each platform's build of uv, which the plugin downloads as its installer."""
    lock = tomllib.loads((PLUGIN.parents[1] / "uv.lock").read_text(encoding="utf-8"))
    uv = next(package for package in lock["package"] if package["name"] == "uv")
    return json.dumps([{key: wheel[key] for key in ("url", "hash")} for wheel in uv["wheels"]])


def pack(wheel: Path) -> Path:
    path = wheel.with_name(f"spatialrisk-qgis-{__version__}.zip")
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for file in (*sorted(PLUGIN.glob("*.*")), PLUGIN.parents[1] / "LICENSE", wheel):
            archive.write(file, f"{PLUGIN.name}/{file.name}")
        archive.writestr(f"{PLUGIN.name}/uv.json", uv_wheels())
    return path


if __name__ == "__main__":
    print(pack(Path(sys.argv[1])))
