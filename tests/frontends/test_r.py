import json
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def engine(inside, root, tmp_path_factory):
    """The variables under which R finds the installed package, and that finds this Python."""
    library = tmp_path_factory.mktemp("library")
    inside("r", "R", "CMD", "INSTALL", f"--library={library}", root / "r")
    return {"RETICULATE_PYTHON": sys.executable, "SPATIALRISK_REQUIRED": "true", "R_LIBS": library}


def test_testthat_passes_and_r_agrees_with_python(inside, engine, root, scene, assessed, tmp_path):
    tests = shutil.copytree(root / "r/tests", tmp_path / "tests")
    code = """source("testthat.R"); files <- commandArgs(TRUE)
    a <- sr_assess(sf::read_sf(files[1]), terra::rast(files[2]), "biomass", model = "linear")
    cat(sprintf("%.6f", c(a$estimate, a$interval)))"""
    (tests / "agree.R").write_text(code)
    out = inside("r", "Rscript", "agree.R", scene.samples, scene.predictors, cwd=tests, **engine)
    assert re.search(r"FAIL 0 \| WARN \d+ \| SKIP 0 \| PASS \d{3}", out), out
    assert " ".join(f"{value:.6f}" for value in (assessed.estimate, *assessed.interval)) in out


@pytest.mark.long
def test_r_cmd_check_with_every_example(inside, root, tmp_path):
    (tmp_path / "src/contrib").mkdir(parents=True)  # an empty repository, so that the check asks no server
    (tmp_path / "src/contrib/PACKAGES").touch()
    (tmp_path / "offline.R").write_text(f'options(repos = c(CRAN = "{tmp_path.as_uri()}"))\n')
    variables = {
        "RETICULATE_PYTHON": sys.executable,
        "R_PROFILE_USER": tmp_path / "offline.R",
        "_R_CHECK_SYSTEM_CLOCK_": "false",
    }
    inside("r", "R", "CMD", "build", root / "r", cwd=tmp_path)
    flags = ["--no-manual", "--no-tests", "--run-donttest"]
    log = inside("r", "R", "CMD", "check", *flags, next(tmp_path.glob("*.tar.gz")), cwd=tmp_path, **variables)
    assert "Status: OK" in log, log


@pytest.mark.long
def test_the_guides_run(inside, engine, root, tmp_path):
    for page in ("guide-richness.md", "r.md"):  # the second goes on from the first
        with (tmp_path / "guide.R").open("a", encoding="utf-8") as script:
            script.writelines(
                re.findall(r"```r\n(.*?)```", (root / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
            )
    assert "Verdict" in inside("r", "Rscript", "guide.R", cwd=tmp_path, **engine)
    assert (tmp_path / "guide-richness.png").exists()


def only_python(folder, version):
    """A list of the Pythons that uv can download, with one entry at an address that does not exist."""
    entry = {
        "name": "cpython",
        "arch": {"family": platform.machine(), "variant": None},
        "os": "linux",
        "libc": "gnu",
        **dict(zip(("major", "minor", "patch"), version, strict=True)),
        "url": (folder / "absent.tar.gz").as_uri(),
    }
    (folder / "pythons.json").write_text(json.dumps({"only": entry}))
    return folder / "pythons.json"


@pytest.mark.parametrize("gets_python", [True, False])
@pytest.mark.long
def test_sr_install_is_found_beside_a_projects_own_venv(gets_python, inside, root, tmp_path):
    """reticulate gets a Python if it asks for the version that is already here."""
    home = tmp_path / "my documents"
    (home / "library").mkdir(parents=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / ".venv"], check=True)
    variables = {
        "R_LIBS": home / "library",
        "R_USER_DATA_DIR": home / "data",
        "WORKON_HOME": tmp_path / "virtualenvs",
        "RETICULATE_UV": root / ".tools/bin/uv",
        "UV_PYTHON_DOWNLOADS_JSON_URL": only_python(
            tmp_path, sys.version_info[:3] if gets_python else (3, 12, 99)
        ),
        "UV_PYTHON_SEARCH_PATH": Path(sys.base_prefix, "bin"),
        "PIP_NO_COMPILE": "0",  # pip reads this flag the other way round; it saves a minute
    }
    inside("r", "R", "CMD", "INSTALL", root / "r", **variables)
    use = "spatialrisk::sr_estimate_risk(1:20, data.frame(a = 1:20), data.frame(a = 5:25))"
    assert "Run sr_install()" in inside("r", "Rscript", "-e", use, cwd=home, succeeds=False, **variables)
    source = "" if gets_python else f'"{root}"'  # by default, the engine that the package carries
    assert "is ready" in inside(
        "r", "Rscript", "-e", f"spatialrisk::sr_install({source})", cwd=home, **variables
    )
    assert "RiskEstimate" in inside("r", "Rscript", "-e", use, cwd=home, **variables)
    assert (tmp_path / "virtualenvs/r-spatialrisk").exists() != gets_python
    assert not list((home / ".venv").rglob("spatialrisk*"))


def test_the_embedded_r(inside):
    assert " passed" in inside(
        "r",
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("in_r.py"),
    )


def test_without_rpy2_the_bridge_says_what_to_install():
    code = (
        "import sys; sys.modules['rpy2'] = None; from spatialrisk.rbridge import RModel; "
        "RModel().fit([[1]], [1])"
    )
    assert (
        "needs R and rpy2"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
