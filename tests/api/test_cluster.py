import json
import os

import dask
import numpy as np
import pytest
import rasterio
from distributed import Client, LocalCluster

import spatialrisk as sr
from spatialrisk.cli import main
from spatialrisk.io.stacks.chunks import map_chunks

MAPS = ["prediction", "expected_error", "dissimilarity", "applicability"]
QUICK = {"model": "linear", "compare": False, "max_refits": 6}


@pytest.mark.long
def test_a_cluster_gives_the_same_maps_though_a_worker_dies(
    scene, write_raster, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("spatialrisk.io.stacks.stack._CHUNK_VALUES", 1)
    bands = {name: np.kron(getattr(scene, name), np.ones((4, 4))) for name in ("rain", "heat")}
    fine = write_raster(
        tmp_path / "fine.tif", bands, scene.transform @ scene.transform.scale(0.25), tiled=True
    )
    local = sr.assess(scene.plots, fine, label="biomass", **QUICK)
    local.save(tmp_path / "local")
    draws = local.simulate(n=3).load()
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1", silence_logs=50
        ) as cluster,
        Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(step, done):
            if step == "Writing the maps" and done and victims:
                os.kill(victims.pop(), 9)

        remote = sr.assess(scene.plots, fine, label="biomass", **QUICK)
        np.testing.assert_array_equal(remote.simulate(n=3), draws)
        simulate = ["simulate", "--results", tmp_path / "local", "--n", 3, "--out", tmp_path / "draws.tif"]
        assert main([*map(str, simulate), "--scheduler", cluster.scheduler_address]) == 0
        capsys.readouterr()
        line = [
            "--samples",
            scene.samples,
            "--predictors",
            fine,
            "--label",
            "biomass",
            "--model",
            "linear",
            "--no-compare",
            "--max-refits",
            6,
        ]
        assert main(["assess", *map(str, line), "--json", "--scheduler", cluster.scheduler_address]) == 0
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 10
        # This comes last, so that no other job starts while the worker is being replaced.
        remote.save(tmp_path / "remote", progress=kill_one)
    assert json.loads(capsys.readouterr().out) == local.to_dict()
    assert not victims
    with rasterio.open(tmp_path / "draws.tif") as file:
        np.testing.assert_array_equal(file.read(masked=True).filled(np.nan), draws)
    assert remote.to_dict() == local.to_dict()
    for name in MAPS:
        assert (tmp_path / f"remote/{name}.tif").read_bytes() == (tmp_path / f"local/{name}.tif").read_bytes()


def test_a_chunk_that_kills_its_workers_is_a_clear_error():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, dashboard_address=None, host="127.0.0.1", silence_logs=50) as cluster,
        Client(cluster),
        pytest.raises(sr.InputError, match=r"cluster failed .*enough memory"),
    ):
        list(map_chunks(os._exit, [1]))
