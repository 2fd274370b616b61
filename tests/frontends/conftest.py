import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("SPATIALRISK_TOOLS", Path.home() / ".cache/spatialrisk-tools"))


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def inside(need):
    """Run a command in the conda environment "qgis" or "r", and return all that it printed."""

    def run(tool, *line, succeeds=True, cwd=None, **variables):
        need((TOOLS / tool / "ready").exists() and shutil.which("micromamba"), tool)
        libraries = (
            {"LD_LIBRARY_PATH": str(TOOLS / "r/lib")} if tool == "r" else {"QT_QPA_PLATFORM": "offscreen"}
        )
        settings = [f"{name}={value}" for name, value in (libraries | variables).items()]
        command = ["micromamba", "run", "-p", str(TOOLS / tool), "env", *settings, *map(str, line)]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=cwd, timeout=1200
        )
        assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
        return done.stdout

    return run
