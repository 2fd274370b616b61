import doctest
import pkgutil
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import spatialrisk as sr
from spatialrisk.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


@pytest.mark.parametrize(
    "pages",
    [
        "guide-land-cover.md",
        "guide-biomass.md simulate.md",
        "guide-species.md",
        "guide-change.md",
        "guide-shift.md",
        "reference.md",
        "models.md",
    ],
)
@pytest.mark.long
def test_examples_run(pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages.split())
    blocks = re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL)
    names = {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            assert main(shlex.split(code)[1:]) == 0
    for picture in re.findall(r"!\[.*\]\((.*)\)", text):
        assert Path(picture).exists()  # its own code draws it


def test_docstring_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some write files
    found = pkgutil.walk_packages(sr.__path__, "spatialrisk.")
    modules = [import_module(each.name) for each in found if not each.name.endswith("__main__")]
    results = [doctest.testmod(module) for module in [sr, *modules]]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


def test_links_lead_somewhere_and_every_public_name_is_in_the_reference():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in sr.__all__ if name not in reference] == []
