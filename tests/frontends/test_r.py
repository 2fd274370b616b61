import json
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_r_cmd_check_with_testthat_and_agreement(inside, root, scene, assessed, tmp_path):
    engine = {
        "RETICULATE_PYTHON": sys.executable,
        "SPATIALRISK_REQUIRED": "true",
        "_R_CHECK_SYSTEM_CLOCK_": "false",
    }
    engine |= {"R_PROFILE_USER": tmp_path / "offline.R", "R_LIBS": tmp_path / "spatialrisk.Rcheck"}
    (tmp_path / "src/contrib").mkdir(parents=True)  # an empty repository, so that the check asks no server
    (tmp_path / "src/contrib/PACKAGES").touch()
    (tmp_path / "offline.R").write_text(f'options(repos = c(CRAN = "{tmp_path.as_uri()}"))\n')
    inside("r", "R", "CMD", "build", root / "r", cwd=tmp_path)
    package = next(tmp_path.glob("*.tar.gz"))
    log = inside("r", "R", "CMD", "check", "--no-manual", "--run-donttest", package, cwd=tmp_path, **engine)
    assert "Status: OK" in log, log
    assert "SKIP 0" in (tmp_path / "spatialrisk.Rcheck/tests/testthat.Rout").read_text()
    code = """library(spatialrisk); files <- commandArgs(TRUE)
    a <- sr_assess(sf::read_sf(files[1]), terra::rast(files[2]), "biomass", model = "linear")
    cat(sprintf("%.6f", c(a$estimate, a$interval)))"""
    (tmp_path / "agree.R").write_text(code)
    out = inside("r", "Rscript", tmp_path / "agree.R", scene.samples, scene.predictors, **engine)
    assert " ".join(f"{value:.6f}" for value in (assessed.estimate, *assessed.interval)) in out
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
    assert "is ready" in inside(
        "r", "Rscript", "-e", f'spatialrisk::sr_install("{root}")', cwd=home, **variables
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
