"""Zarr stores that lack chunks, and servers that want a key, hide their list or are busy. All on loopback."""

import logging
import multiprocessing
import pickle
import re
import shutil
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
from affine import Affine
from numpy.testing import assert_array_equal
from rasterio.windows import Window

import spatialrisk as sr
from spatialrisk.io.rasters import zarr_arrays
from spatialrisk.io.stacks.stack import Stack

pytestmark = [
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="the server is forked"),
    pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:.*multi-threaded"),
]

KEY = "se=2030-01-01T00%3A00Z&sig=s3cr3t%2F%2B"
GRID = Affine(30, 0, 500_000, 0, -30, 5_000_000)
HEIGHTS = np.arange(1, 1 + 50 * 40, dtype="int16").reshape(50, 40)
GAPPY = np.where((np.arange(50) >= 40)[:, None] & (np.arange(40) < 20), np.nan, HEIGHTS)


def serve(folder, port):
    asked = set()

    class Handler(BaseHTTPRequestHandler):
        """/MODE/FILE. A file FILE.status holds the status with which FILE is refused."""

        def refusal(self, mode, file, query):
            if mode == "signed" and query != KEY:
                return 403
            if Path(f"{file}.status").exists():
                return int(Path(f"{file}.status").read_text())
            if not file.is_file():
                return 403 if mode == "unlisted" else 404
            if mode == "busy" and (self.command, file) not in asked:
                asked.add((self.command, file))
                return 503
            return None

        def do_GET(self):
            url = urlsplit(self.path)
            _, mode, name = url.path.split("/", 2)
            if status := self.refusal(mode, folder / name, url.query):
                return self.send_error(status, explain=self.path)
            content = (folder / name).read_bytes()
            wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            start, stop = (int(wanted[1]), int(wanted[2]) + 1) if wanted else (0, len(content))
            part = content[start:stop]
            self.send_response(206 if wanted else 200)
            self.send_header("Content-Length", str(len(part)))
            if wanted:
                self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(content)}")
            self.end_headers()
            self.wfile.write(part if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    port.send(server.server_port)
    server.serve_forever()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """The address of a temporary file, on a server that behaves as `mode` says."""
    folder = tmp_path_factory.getbasetemp()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    server = context.Process(target=serve, args=(folder, theirs), daemon=True)
    server.start()
    port = ours.recv()

    def address(path, mode):
        if mode == "local":
            return path
        query = f"?{KEY}" if mode == "signed" else ""
        return f"http://127.0.0.1:{port}/{mode}/{path.relative_to(folder)}{query}"

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("GDAL_HTTP_RETRY_DELAY", "0.01")
        yield address
    server.kill()


def store(path, version=3, values=HEIGHTS, **encoding):
    """Six chunks. Gives the file of the last row's first."""
    axes = {"lat": 50 - np.arange(50) / 10, "lon": np.arange(40) / 10}
    dataset = xr.Dataset({"height": (("lat", "lon"), values)}, axes)
    encoding = {"height": {"chunks": (20, 20)} | encoding}
    dataset.to_zarr(path, zarr_format=version, encoding=encoding, consolidated=True)
    return path / "height" / ("c/2/0" if version == 3 else "2.0")


def geotiff(path, **options):
    grid = {"height": 50, "width": 40, "count": 1, "crs": 32633, "transform": GRID}
    with rasterio.open(path, "w", "GTiff", dtype="int16", **grid, **options) as file:
        file.write(HEIGHTS, 1)
    return path


def cells(stack):
    return pickle.loads(pickle.dumps(stack)).read(Window(0, 0, 40, 50))[0]


@pytest.mark.parametrize("mode", ["local", "plain", "signed", "unlisted", "busy"])
@pytest.mark.parametrize("version", [2, 3])
def test_a_chunk_that_a_store_lacks_is_nodata_and_is_counted(version, mode, url, tmp_path):
    chunk = store(tmp_path / "a.zarr", version)
    whole = Stack.open(url(tmp_path / "a.zarr", mode))
    assert_array_equal(cells(whole), HEIGHTS)
    assert not whole.notes and whole.bands[0].nearest
    chunk.unlink()
    gappy = Stack.open(url(tmp_path / "a.zarr", mode))
    assert_array_equal(cells(gappy), GAPPY)
    (note,) = gappy.notes
    assert "1 of the 6 chunks of 'height'" in note


@pytest.mark.parametrize("mode", ["local", "signed"])
def test_a_chunk_that_a_shard_lacks_is_nodata_too(mode, url, tmp_path):
    store(tmp_path / "a.zarr", values=np.nan_to_num(GAPPY).astype("int16"), shards=(40, 40))
    stack = Stack.open(url(tmp_path / "a.zarr", mode))
    assert_array_equal(cells(stack), GAPPY)
    assert "1 of the 6 chunks" in stack.notes[0] and "write_empty_chunks" in stack.notes[0]


def test_a_huge_store_is_searched_in_part_and_masked_in_full(url, tmp_path, monkeypatch):
    monkeypatch.setattr(zarr_arrays, "_MOST_REMOTE", 2)
    shutil.rmtree(store(tmp_path / "a.zarr").parents[1])
    stack = Stack.open(url(tmp_path / "a.zarr", "plain"))
    assert np.isnan(cells(stack)).all()
    assert "2 of the 2 chunks of 'height' that were looked for" in stack.notes[0]


@pytest.mark.parametrize(
    ("mode", "status", "once_open"),
    [
        ("plain", 403, False),
        ("signed", 401, False),
        ("unlisted", 503, False),
        ("unlisted", 403, True),
        ("plain", 404, True),
        ("plain", 500, True),
    ],
)
def test_a_chunk_that_is_refused_is_an_error(mode, status, once_open, url, tmp_path):
    chunk = store(tmp_path / "a.zarr")
    address = url(tmp_path / "a.zarr", mode)
    stack = Stack.open(address) if once_open else None
    Path(f"{chunk}.status").write_text(str(status))
    with pytest.raises(sr.InputError, match=f"from its server .HTTP status {status}"):
        cells(stack or Stack.open(address))


def test_a_bucket_that_refuses_every_chunk_is_an_error(url, tmp_path):
    shutil.rmtree(store(tmp_path / "a.zarr").parents[1])
    with pytest.raises(sr.InputError, match="403 for every chunk"):
        Stack.open(url(tmp_path / "a.zarr", "unlisted"))


@pytest.mark.parametrize("options", [{}, {"COMPRESS": "GZIP"}])
@pytest.mark.parametrize("nodata", [None, 7])
@pytest.mark.parametrize("version", ["ZARR_V2", "ZARR_V3"])
def test_a_store_that_gdal_wrote_keeps_its_place_and_nodata(version, nodata, options, tmp_path):
    source = geotiff(tmp_path / "a.tif", nodata=nodata)
    rasterio.shutil.copy(source, tmp_path / "a.zarr", "Zarr", FORMAT=version, **options)
    stack = Stack.open(tmp_path / "a.zarr")
    assert (stack.grid.crs.to_epsg(), stack.grid.transform, stack.notes) == (32633, GRID, ())
    assert_array_equal(cells(stack), np.where(nodata == HEIGHTS, np.nan, HEIGHTS))


SPELLINGS = {
    "url": str,
    "path": Path,
    "vsicurl": "/vsicurl/{}".format,
    "options": lambda url: f"/vsicurl?cookie=s3cr3t&url={quote(url, safe='')}",
    "login": lambda url: url.replace("//", "//ann:s3cr3t@"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", ["height.tif", "a.zarr"])
def test_a_signed_address_opens_in_any_spelling_and_shows_no_key(
    name, spelling, url, tmp_path, capfd, caplog
):
    caplog.set_level(logging.INFO)
    geotiff(tmp_path / "height.tif")
    store(tmp_path / "a.zarr")
    stack = Stack.open(SPELLINGS[spelling](url(tmp_path / name, "signed")))
    assert_array_equal(cells(stack), HEIGHTS)
    assert stack.names == ["height"]
    shown = [repr(stack), *stack.layers()]
    for status, file in enumerate([f"b/{name}", f"b/{name}/zarr.json"]):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        Path(f"{tmp_path / file}.status").write_text(str(503 - status))
    with pytest.raises(sr.InputError, match=r"from its server .*HTTP status 50") as caught:
        Stack.open(SPELLINGS[spelling](url(tmp_path / "b" / name, "signed")))
    shown += [*traceback.format_exception(caught.value), *capfd.readouterr(), caplog.text]
    assert "s3cr3t" not in "".join(shown)


def test_the_netcdf_library_is_not_given_a_key_to_print(url, tmp_path, capfd):
    address = url(tmp_path / "absent.nc", "signed")
    with pytest.raises(sr.InputError, match=r"absent\.nc from its server") as caught:
        Stack.open(f'NETCDF:"{address}":height')
    assert "s3cr3t" not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])


def test_a_server_that_ignores_the_query_is_not_asked_for_endless_overviews(url, tmp_path):
    address = url(geotiff(tmp_path / "height.tif"), "plain") + "?download=1"
    assert_array_equal(cells(Stack.open(f"/vsicurl?url={quote(address, safe='')}")), HEIGHTS)


def test_the_key_of_a_member_of_a_vrt_is_not_shown(url, tmp_path, capfd, caplog):
    caplog.set_level(logging.INFO)
    rasterio.shutil.copy(geotiff(tmp_path / "a.tif"), tmp_path / "a.vrt", "VRT")
    member = "/vsicurl/" + url(tmp_path / "gone.tif", "signed").replace("&", "&amp;")
    (tmp_path / "a.vrt").write_text((tmp_path / "a.vrt").read_text().replace('"1">a.tif', f'"0">{member}'))
    with pytest.raises(sr.InputError, match=r"Cannot read .*a\.vrt") as caught:
        cells(Stack.open(tmp_path / "a.vrt"))
    assert "s3cr3t" not in "".join(
        [*traceback.format_exception(caught.value), *capfd.readouterr(), caplog.text]
    )
