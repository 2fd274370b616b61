import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import rasterio

FORK = """
import multiprocessing, sys
import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
import spatialrisk as sr
from spatialrisk.scans.extract import values_at
from spatialrisk.io.output.maps import BandFormat, write_cogs
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.progress import silent
from pathlib import Path

def work():
    path = Path(sys.argv[1])
    stack = Stack.open(path)
    sr.read_stack(path).load()
    values_at(stack, np.array([[500_050.0, 5_005_950.0]]))
    paint = lambda window: {"copy": stack.read(window)[:1]}
    write_cogs(path.parent, stack, paint=paint, formats={"copy": BandFormat()}, progress=silent, serial=False)
    HistGradientBoostingRegressor(max_iter=2).fit(np.arange(300.0)[:, None], np.arange(300.0))

work()
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join(60)
code = child.exitcode
child.kill()
sys.exit(code != 0)
"""


def run(script, *arguments, **variables):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_a_forked_worker_can_repeat_its_parents_work(write_raster, tmp_path, rng):
    path = write_raster(tmp_path / "a.tif", {"a": rng.random((1100, 1100), "float32")})
    done = run(FORK, path, OMP_NUM_THREADS="2")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("variable", "first"), [("PROJ_LIB", "os"), ("PROJ_DATA", "rasterio")])
def test_another_programs_proj_database_is_ignored(variable, first, scene, tmp_path):
    with closing(sqlite3.connect(tmp_path / "proj.db")) as old, old:
        old.execute("create table metadata (key text, value text)")
        old.execute("insert into metadata values ('DATABASE.LAYOUT.VERSION.MAJOR', '1')")
        old.execute("insert into metadata values ('DATABASE.LAYOUT.VERSION.MINOR', '0')")
    script = f"import {first}, sys, spatialrisk as sr; print(sr.read_stack(sys.argv[1]).rio.crs.to_epsg())"
    done = run(script, scene.predictors, **{variable: str(tmp_path), "GDAL_DATA": str(tmp_path)})
    assert (done.stdout.strip(), done.stderr) == ("32632", "")


def test_a_usable_proj_database_is_kept():
    own = Path(rasterio.__file__).with_name("proj_data")
    if not own.is_dir():
        pytest.skip("rasterio is not from a wheel")
    script = "import os, sys, spatialrisk; print(os.environ['PROJ_DATA'], 'rasterio' in sys.modules)"
    assert run(script, PROJ_DATA=str(own)).stdout.strip() == f"{own} False"
