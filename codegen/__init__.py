"""The files that are made from `spatialrisk.declarations`. Run `make generate` to write them anew.

They are committed, since R and QGIS install their packages without a Python that could make them.
"""

from pathlib import Path

from codegen import qgis, r_package, reference

ROOT = Path(__file__).resolve().parents[1]


def generated() -> dict[Path, str]:
    """Each file, with the text that it should have."""
    page = ROOT / "docs/reference.md"
    return {
        ROOT / "qgis_plugin/spatialrisk_qgis/interface.json": qgis.interface(),
        page: reference.renewed(page.read_text(encoding="utf-8")),
        **r_package.files(ROOT / "r"),
    }
