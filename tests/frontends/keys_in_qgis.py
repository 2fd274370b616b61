"""Run by QGIS's own Python: layers with open options, and on a loopback server that wants a key."""

import base64
import json
import multiprocessing
import os
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

samples, predictors, scratch = sys.argv[1:]
KEY = "s3cr3t"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"ann:{KEY}".encode()).decode()
        request = f"{self.path} {self.headers}"
        if KEY not in request and login not in request:
            return self.send_error(401)
        if not self.path.partition("?")[0].endswith("/maps/a.tif"):
            return self.send_error(404)
        content = Path(predictors).read_bytes()
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, stop = (int(wanted[1]), int(wanted[2]) + 1) if wanted else (0, len(content))
        part = content[start:stop]
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(len(part)))
        self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(content)}")
        self.end_headers()
        self.wfile.write(part if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
serving = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
serving.start()
host = f"127.0.0.1:{server.server_port}"
# With a wrong key here, GDAL never looks elsewhere for one, and only the layer's own can open the bucket.
os.environ.update(
    AWS_S3_ENDPOINT=host,
    AWS_HTTPS="NO",
    AWS_VIRTUAL_HOSTING="FALSE",
    AWS_ACCESS_KEY_ID="wrong",
    AWS_SECRET_ACCESS_KEY="wrong",
    no_proxy="127.0.0.1",
    QGIS_AUTH_DB_DIR_PATH=scratch,
)

from osgeo import gdal  # noqa: E402
from qgis import core  # noqa: E402

app = core.QgsApplication([], False)
app.initQgis()
sys.path += [str(Path(core.QgsApplication.pkgDataPath(), "python/plugins")), os.environ["QGIS_PLUGINPATH"]]

import processing  # noqa: E402
import spatialrisk_qgis  # noqa: E402
from processing.core.Processing import Processing  # noqa: E402

gdal.UseExceptions()
Processing.initialize()
plugin = spatialrisk_qgis.classFactory(None)
plugin.initProcessing()


def assessed(source, as_view=False):
    layer = core.QgsRasterLayer(source, "layer")
    assert layer.isValid()
    if as_view:
        layer.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(-77, -77)])
    job = {"SAMPLES": samples, "PREDICTORS": [layer], "LABEL": "biomass", "MODEL": "linear"}
    job |= {"NO_COMPARE": True, "MAX_REFITS": 3, "NO_MAPS": True, "OUT": "TEMPORARY_OUTPUT"}
    feedback = core.QgsProcessingFeedback()
    found = processing.run("spatialrisk:assess", job, feedback=feedback)["JSON"]
    assert KEY not in found + feedback.textLog()
    for file in Path(core.QgsProcessingUtils.tempFolder()).rglob("*"):
        assert not (file.is_file() and KEY.encode() in file.read_bytes()), file
    return json.loads(found)["estimate"]


plain = assessed(predictors)

# The file's own place is wrong, and its world file's is right.
gdal.Translate(f"{scratch}/moved.tif", predictors, creationOptions=["TFW=YES"])
moved = gdal.Open(f"{scratch}/moved.tif", gdal.GA_Update)
moved.SetGeoTransform((0, 30, 0, 0, 0, -30))
moved = None
assert assessed(f"{scratch}/moved.tif|option:GEOREF_SOURCES=WORLDFILE,INTERNAL") == plain

in_bucket = f"/vsis3/maps/a.tif|credential:AWS_ACCESS_KEY_ID={KEY}|credential:AWS_SECRET_ACCESS_KEY=other"
assert assessed(in_bucket) == plain
assert assessed(in_bucket, as_view=True) == plain
assert assessed(f"/vsicurl/http://{host}/maps/a.tif?sig={KEY}", as_view=True) == plain

manager = core.QgsApplication.authManager()
manager.setPasswordHelperEnabled(False)
assert manager.setMasterPassword("master", True)
login = core.QgsAuthMethodConfig("Basic")
login.setName("login")
login.setConfigMap({"username": "ann", "password": KEY})
assert manager.storeAuthenticationConfig(login)[0]
assert assessed(f"/vsicurl/http://{host}/maps/a.tif authcfg='{login.id()}'") == plain

print("all passed", flush=True)
serving.kill()
os._exit(0)  # QGIS can crash as its objects are torn down in Python's order
