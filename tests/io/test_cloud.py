"""Rasters on a server, which runs on loopback and counts what it sends."""

import datetime
import multiprocessing
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import odc.stac
import pandas as pd
import pystac
import pytest
import rasterio
import stackstac
import xarray as xr
from affine import Affine

import spatialrisk as sr
from spatialrisk.scans import writer

SIDE = 2048
TRANSFORM = Affine(10, 0, 500_000, 0, -10, 5_020_480)
AREA = (500_500, 5_018_500, 502_000, 5_020_000)  # within the first of sixteen tiles
QUICK = {"label": "mass", "model": "linear", "compare": False, "max_refits": 3, "threshold_folds": "random"}


def serve(folder, port, sent):
    class Handler(BaseHTTPRequestHandler):
        """/MODE/NONCE/FILE. A new nonce gets past the clients' caches."""

        def do_GET(self):
            _, mode, _, name = urlsplit(self.path).path.split("/", 3)
            file = Path(folder, name)
            if not file.is_file():
                return self.send_error(404)
            content = file.read_bytes()
            wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            start, stop = (
                (int(wanted[1]), int(wanted[2] or len(content)) + 1) if wanted else (0, len(content))
            )
            is_cells = start > 100_000 or (not wanted and len(content) > 100_000 and self.command == "GET")
            if mode == "refusing" or (mode == "failing" and is_cells):
                return self.send_error(403 if mode == "refusing" else 500)
            part = content[start:stop]
            self.send_response(206 if wanted else 200)
            self.send_header("Content-Length", str(len(part)))
            self.send_header("Accept-Ranges", "bytes")
            if wanted:
                self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(content)}")
            self.end_headers()
            if self.command == "GET":
                with sent.get_lock():
                    sent.value += len(part)
                self.wfile.write(part[: len(part) // 2] if mode == "cutting" and is_cells else part)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    port.send(server.server_port)
    server.serve_forever()


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cloud")
    rng = np.random.default_rng(0)
    rain = rng.normal(size=(SIDE, SIDE)).astype("float32")
    grid = {"width": SIDE, "height": SIDE, "count": 1, "crs": "EPSG:32632", "transform": TRANSFORM}
    with rasterio.open(folder / "rain.tif", "w", "COG", dtype="float32", blocksize=512, **grid) as file:
        file.write(rain, 1)
    dataset = sr.read_stack(folder / "rain.tif").compute()
    for name, version in (("old.zarr", 2), ("new.zarr", 3)):
        encoding = {"rain": dataset["rain"].encoding | {"chunks": (512, 512)}}
        dataset.to_zarr(folder / name, zarr_format=version, encoding=encoding, consolidated=True)
    rows, columns = rng.integers(50, 190, (2, 80))
    x, y = TRANSFORM @ (columns + 0.2, rows + 0.8)  # off centre, so that half a cell's shift shows
    samples = pd.DataFrame({"x": x, "y": y, "mass": 3 * rain[rows, columns] + rng.normal(0, 0.3, 80)})

    # A process, since GDAL holds Python's lock during some requests.
    context = multiprocessing.get_context("fork")
    sent = context.Value("q", 0)
    ours, theirs = context.Pipe()
    server = context.Process(target=serve, args=(folder, theirs, sent), daemon=True)
    server.start()
    port = ours.recv()
    nonces = iter(range(10**6))

    class Cloud:
        size = (folder / "rain.tif").stat().st_size

        def url(self, name, mode="well"):
            sent.value = 0
            return f"http://127.0.0.1:{port}/{mode}/{next(nonces)}/{name}"

        def assess(self, target=None, **options):
            return sr.assess(samples, target, **QUICK | {"area": AREA, "crs": 32632} | options)

    found = Cloud()
    found.sent, found.folder = sent, folder
    found.local = found.assess(folder / "rain.tif")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("GDAL_HTTP_RETRY_DELAY", "0.01")
        yield found
    server.kill()


pytestmark = [
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="the server is forked"),
    pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:.*multi-threaded"),
]


@pytest.mark.parametrize("name", ["rain.tif", "old.zarr", "new.zarr"])
def test_an_area_costs_only_its_own_tiles(name, cloud, tmp_path):
    found = cloud.assess(cloud.url(name))
    assert found.estimate == pytest.approx(cloud.local.estimate)
    assert cloud.sent.value < 0.25 * cloud.size
    found.save(tmp_path / "out", maps="prediction")
    assert 0.03 * cloud.size < cloud.sent.value < 0.35 * cloud.size
    with rasterio.open(tmp_path / "out/prediction.tif") as file:
        assert (file.transform, file.crs.to_epsg()) == (TRANSFORM, 32632)
    assert cloud.assess(cloud.folder / name).estimate == pytest.approx(cloud.local.estimate)


@pytest.mark.parametrize("name", ["rain.tif", "new.zarr"])
def test_a_finished_map_and_a_sample_of_it_come_from_a_server_too(name, cloud):
    local = cloud.assess(model=None, map_raster=cloud.folder / "rain.tif")
    assert cloud.assess(model=None, map_raster=cloud.url(name)).estimate == pytest.approx(local.estimate)
    assert cloud.sent.value < 0.35 * cloud.size
    points = sr.design_sample(cloud.url(name), n=40, area=AREA)
    assert points["design_weight"].sum() == pytest.approx(150**2)
    assert cloud.sent.value < 0.35 * cloud.size


def item(url):
    lon_lat = rasterio.warp.transform_bounds(32632, 4326, 500_000, 5_000_000, 520_480, 5_020_480)
    projection = {"proj:epsg": 32632, "proj:shape": [SIDE, SIDE], "proj:transform": list(TRANSFORM)[:6]}
    found = pystac.Item("scene", None, lon_lat, datetime.datetime(2020, 6, 1), projection)
    found.stac_extensions = ["https://stac-extensions.github.io/projection/v1.1.0/schema.json"]
    asset = pystac.Asset(url, media_type=pystac.MediaType.COG, roles=["data"])
    asset.extra_fields["raster:bands"] = [{"data_type": "float32"}]
    found.add_asset("rain", asset)
    return found


def stacked(url, **options):
    settings = {"chunksize": 512, "epsg": 32632, "rescale": False, "fill_value": np.float64("nan")}
    return stackstac.stack([item(url).to_dict()], **settings | options)


LAZY = {
    "odc-stac": lambda url: odc.stac.load([item(url)], chunks={"x": 512, "y": 512}),
    "stackstac": stacked,
    "stackstac, cut": lambda url: stacked(url).isel(x=slice(7, 900), y=slice(11, 900)),
    "stackstac, variables": lambda url: stacked(url).median("time", keep_attrs=True).to_dataset("band"),
    "stackstac, bare": lambda url: stacked(url).median("time", keep_attrs=False).to_dataset("band"),
    "stackstac, bare centres": lambda url: stacked(url, xy_coords="center").drop_attrs(),
    "stackstac, centres": lambda url: stacked(url, xy_coords="center"),
}


@pytest.mark.parametrize("loader", LAZY)
def test_lazy_arrays_lie_where_their_files_do(loader, cloud):
    found = cloud.assess(LAZY[loader](cloud.url("rain.tif")))
    assert cloud.sent.value < 0.25 * cloud.size
    assert found.diagnostics["features"] == ["rain"]
    assert any("keep_attrs" in note for note in found.notes) == ("bare" in loader)
    assert found.naive == pytest.approx(cloud.local.naive, rel=1e-4)
    assert found.totals["mapped"][0] == pytest.approx(cloud.local.totals["mapped"][0], abs=1e-5)


@pytest.mark.parametrize("mode", ["refusing", "failing", "cutting"])
@pytest.mark.parametrize("name", ["rain.tif", "new.zarr"])
def test_a_failing_server_is_named(name, mode, cloud):
    with pytest.raises(sr.InputError, match=rf"Cannot read http://127.*/{name} from its server"):
        cloud.assess(cloud.url(name, mode))


def test_a_missing_file_and_a_lazy_array_that_fails_are_named(cloud):
    for name in ("absent.tif", "absent.zarr"):
        with pytest.raises(sr.InputError, match="from its server"):
            cloud.assess(cloud.url(name))
    with pytest.raises(sr.InputError, match="Cannot read"):
        cloud.assess(LAZY["odc-stac"](cloud.url("rain.tif", "refusing")))


def test_a_signed_address_keeps_its_key_to_itself(cloud, tmp_path):
    found = cloud.assess(cloud.url("rain.tif") + "?sig=s3cr3t.tif&se=2030")
    assert found.diagnostics["features"] == ["rain"]
    for file in found.save(tmp_path / "out", maps=False).rglob("*.*"):
        assert b"s3cr3t" not in file.read_bytes()
    with pytest.raises(sr.InputError) as caught:
        cloud.assess(cloud.url("rain.tif", "refusing") + "?sig=s3cr3t")
    assert "s3cr3t" not in str(caught.value)


def test_maps_of_an_area_in_a_huge_mosaic_are_cut_to_it(cloud, tmp_path, monkeypatch):
    whole = cloud.local.save(tmp_path / "whole", maps="prediction") / "prediction.tif"
    monkeypatch.setattr(writer, "_MOST_PADDED", SIDE)
    cut = sr.read_stack(cloud.local.save(tmp_path / "cut", maps="prediction") / "prediction.tif")[
        "prediction"
    ]
    assert max(cut.shape) < 155
    xr.testing.assert_equal(
        cut.reset_coords(drop=True),
        sr.read_stack(whole)["prediction"].sel(x=cut.x, y=cut.y).reset_coords(drop=True),
    )
    assert cut.count() == 150 * 150
