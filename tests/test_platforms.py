"""What differs on Windows and macOS, with each condition set up here as far as it can be."""

import json
import os
import shutil
import stat
import subprocess
import time
import tomllib
from pathlib import Path

import pytest

import spatialrisk as sr
from spatialrisk.cli import main

ROOT = Path(__file__).resolve().parents[1]
CLASSIFIERS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["classifiers"]
PYTHONS = [line.rpartition(" ")[2] for line in CLASSIFIERS if "Python :: 3." in line]
PLATFORMS = [("x86_64-pc-windows-msvc", "")]
PLATFORMS += [
    (f"{chip}-apple-darwin", f"{macos}.0") for chip in ("x86_64", "aarch64") for macos in (13, 14, 15)
]
QUICK = ["--label", "biomass", "--model", "linear", "--no-compare", "--max-refits", "3"]


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize(("platform", "macos"), PLATFORMS)
@pytest.mark.long
def test_every_library_has_a_wheel(platform, macos, python, need):
    if (platform, macos, python) == ("aarch64-apple-darwin", "13.0", "3.13"):
        pytest.skip("pyproj has no such wheel, so the installers choose Python 3.11 or 3.12")
    uv = shutil.which("uv", path=ROOT / ".tools/bin") or shutil.which("uv")
    need(uv, "uv")
    line = [
        uv,
        "pip",
        "compile",
        "--quiet",
        "--no-python-downloads",  # choosing wheels needs no interpreter of that version
        ROOT / "pyproject.toml",
        "--only-binary",
        ":all:",
        "--prerelease=disallow",
    ]
    line += ["--python-platform", platform, "--python-version", python]
    done = subprocess.run(
        line, capture_output=True, text=True, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    )
    assert done.returncode == 0, done.stderr
    assert "rasterio==" in done.stdout


@pytest.mark.skipif(os.name == "nt", reason="modes stand in for Windows' inherited permissions")
def test_output_is_never_made_in_a_private_folder(assessed, tmp_path):
    """On Windows, a file keeps the permissions of the folder that it was made in."""
    modes = set()

    def watch(step, done):
        modes.update(stat.S_IMODE(folder.stat().st_mode) for folder in tmp_path.glob(".out.partial-*"))

    (tmp_path / "usual").mkdir()
    assessed.save(tmp_path / "out", maps=False, progress=watch)
    assert modes == {stat.S_IMODE((tmp_path / "usual").stat().st_mode)}


def test_an_unwritable_place_is_tried_once(assessed, tmp_path, monkeypatch):
    tries = []

    def refuse(path, *arguments, **options):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(sr.InputError, match=r"Cannot write to .*Access is denied"):
        assessed.save(tmp_path / "out")
    assert len(tries) == 1


@pytest.mark.parametrize("held", ["tables.xlsx", "prediction.tif"])
def test_a_file_that_is_open_elsewhere_leaves_the_earlier_results_whole(
    held, saved, assessed, tmp_path, monkeypatch
):
    folder = shutil.copytree(saved, tmp_path / "out")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    rename = os.rename

    def unless_open(origin, goal):
        if Path(origin) == folder / held:
            raise PermissionError(13, "The file is being used by another process", str(origin))
        rename(origin, goal)

    monkeypatch.setattr(os, "rename", unless_open)
    with pytest.raises(sr.InputError, match=rf"{held}.*open in QGIS, Excel"):
        assessed.save(folder, overwrite=True, maps=False)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_stop_file_ends_the_command_and_leaves_nothing(command, scene, tmp_path):
    line = [
        command,
        "tune",
        "--samples",
        scene.samples,
        "--predictors",
        scene.predictors,
        "--label",
        "biomass",
    ]
    variables = os.environ | {"SPATIALRISK_STOP_FILE": str(tmp_path / "stop")}
    with subprocess.Popen(
        [*line, "--progress", "--out", tmp_path / "out"], stderr=subprocess.PIPE, env=variables
    ) as run:
        run.stderr.readline()
        time.sleep(0.2)
        (tmp_path / "stop").touch()
        assert b"Interrupted" in run.stderr.read()
    assert run.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["stop"]


@pytest.fixture
def bands(scene, tmp_path):
    folder = tmp_path / "bands [2020]"
    folder.mkdir()
    for name, band in sr.read_stack(scene.predictors).items():
        band.rio.to_raster(folder / f"{name}.tif")
    return folder


def test_a_wildcard_that_no_shell_expanded_is_read(bands, scene, capsys):
    line = ["assess", "--samples", str(scene.samples), *QUICK, "--json", "--predictors"]
    assert main([*line, str(bands / "*.tif")]) == 0
    assert json.loads(capsys.readouterr().out)["diagnostics"]["features"] == ["heat", "rain"]
    assert main([*line, str(bands / "*.img")]) == 2
    assert "No file matches" in capsys.readouterr().err


def test_a_line_too_long_for_windows_goes_in_a_file(scene, tmp_path, capsys):
    title = 'Étude "1" | ' * 3000  # over the 32,767 characters of a command line
    words = ["assess", "--samples", str(scene.samples), "--predictors", str(scene.predictors), *QUICK]
    words += ["--no-maps", "--title", title, "--out", str(tmp_path / "out")]
    (tmp_path / "job.json").write_text(json.dumps(words), encoding="utf-8-sig")
    assert main(["--arguments", str(tmp_path / "job.json")]) == 0
    assert sr.load(tmp_path / "out").options["title"] == title
    assert main(["--arguments", str(scene.samples)]) == 2
    assert "give a JSON list" in capsys.readouterr().err
