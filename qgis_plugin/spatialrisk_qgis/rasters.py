"""A raster layer as the engine should read it: with the options, keys, CRS and nodata set in QGIS."""

from __future__ import annotations

import math
import os
import re
import shutil
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProcessingUtils, QgsRasterRange

_MOST_CODES = 1000
_BUCKET = re.compile(r"/vsi(?:s3|gs|az|adls|oss|swift)(?:_streaming)?/[^/]+")


def scratch() -> Path:
    """The folder for the files of this thread's job. They may hold keys, so `clear_scratch` must follow."""
    folder = Path(QgsProcessingUtils.tempFolder(), f"spatialrisk-{threading.get_ident()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def clear_scratch() -> None:
    shutil.rmtree(scratch(), ignore_errors=True)


def gdal_variables() -> dict[str, str]:
    """What leads the engine's GDAL to the credentials of this job's rasters, if they have any."""
    credentials = scratch() / "credentials"
    if not credentials.exists():
        return {}
    # GDAL reads one such file, so the user's own must be part of it.
    own = Path(os.environ.get("GDAL_CONFIG_FILE") or Path.home() / ".gdal/gdalrc")
    settings = scratch() / "gdalrc"
    settings.write_bytes((own.read_bytes() if own.is_file() else b"") + credentials.read_bytes())
    return {"GDAL_CONFIG_FILE": str(settings)}


def _parts(source: str, kind: str) -> list[str]:
    """The NAME=VALUE of each `|kind:NAME=VALUE` that QGIS keeps after a source."""
    return re.findall(rf"\|{kind}:([^|]*)", re.sub(r" authcfg='?\w*'?", "", source))


def _nodata_tags(layer: Any, band: int) -> dict[str, str]:
    """The user's ranges as the CF conventions state them, in the numbers that the file stores."""
    provider = layer.dataProvider()
    scale = provider.bandScale(band)
    offset = provider.bandOffset(band)
    is_whole = provider.sourceDataType(band).name.startswith(("Byte", "Int", "UInt"))
    missing = []
    tags = {}
    for each in provider.userNoDataValues(band):
        if each.bounds() != QgsRasterRange.BoundsType.IncludeMinAndMax:
            raise QgsProcessingException(
                f"A nodata range of {layer.name()} must include its ends; set it again."
            )
        low, high = ((end - offset) / scale for end in (each.min(), each.max()))
        if math.isclose(low, high):
            missing.append(round(low) if is_whole and math.isclose(low, round(low), abs_tol=1e-3) else low)
        elif is_whole and abs(high - low) <= _MOST_CODES:
            missing += range(math.ceil(min(low, high) - 1e-3), math.floor(max(low, high) + 1e-3) + 1)
        else:
            raise QgsProcessingException(
                f"The layer {layer.name()} has a whole range of values set as nodata, which cannot be "
                "passed on; save it with Export > Save As, and choose that."
            )
    if missing:
        tags["missing_value"] = ",".join(map(repr, missing))
    return tags


@dataclass(frozen=True)
class Raster:
    """Plain facts, which any thread may use."""

    name: str  # for messages, since the source may hold a key
    source: str = field(repr=False)
    options: list[str] = field(repr=False)  # GDAL's open options
    credentials: list[str] = field(repr=False)  # GDAL's settings for the bucket
    crs: str | None  # if it is not the file's own
    tags: dict[int, dict[str, str]]  # by band
    unmasked: list[int]  # the bands whose own nodata value the user switched off

    @classmethod
    def of(cls, layer: Any) -> Raster:
        if layer is None or layer.providerType() != "gdal":
            raise QgsProcessingException(
                "A raster is missing or is not a file; save it with Export > Save As, and choose that."
            )
        provider = layer.dataProvider()
        bands = range(1, layer.bandCount() + 1)
        is_set = layer.crs().isValid() and layer.crs() != provider.crs()
        return cls(
            name=layer.name(),
            source=provider.dataSourceUri(True).split("|")[0],  # with the login that an authcfg stands for
            options=_parts(layer.source(), "option"),
            credentials=_parts(layer.source(), "credential"),
            crs=layer.crs().toWkt() if is_set else None,
            tags={band: tags for band in bands if (tags := _nodata_tags(layer, band))},
            unmasked=[
                band
                for band in bands
                if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
            ],
        )

    def _stem(self) -> str:
        """Bands without a description are named for their file or variable, so the view must be too."""
        if part := re.fullmatch(r"(?:NETCDF|HDF5|GPKG):.*:/*([^:\"\\]+)", self.source):
            return PurePosixPath(part[1]).name
        url = re.search(r"[?&]url=([^&]*)", self.source) if "/vsicurl?" in self.source else None
        path = unquote(url[1]) if url else self.source.replace("\\", "/")
        stem = PurePosixPath(path.partition("?")[0]).stem
        return "raster" if re.search(r"[:=]", stem) and not Path(self.source).is_file() else stem

    def _pass_credentials(self) -> None:
        """Pass them as a section of GDAL's configuration file, so that each bucket has its own."""
        bucket = _BUCKET.search(self.source)
        if bucket and self.credentials:
            lines = ["", "[credentials]", "[.layer]", f"path={bucket[0]}/", *self.credentials, ""]
            with (scratch() / "credentials").open("a", encoding="utf-8") as file:
                file.write("\n".join(lines))

    def _view(self, path: Path) -> Any:
        view = None
        # GDAL's reason is left out, of the log too, since it quotes the source.
        gdal.PushErrorHandler("CPLQuietErrorHandler")
        with suppress(RuntimeError):  # if some plugin has made GDAL raise its errors
            if dataset := gdal.OpenEx(self.source, gdal.OF_RASTER, open_options=self.options):
                view = gdal.Translate(str(path), dataset, format="VRT", outputSRS=self.crs)
        gdal.PopErrorHandler()
        if view is None:
            raise QgsProcessingException(
                f"Cannot pass the layer {self.name} to the engine; save it with Export > Save As, and choose "
                "that."
            )
        return view

    def path(self) -> str:
        """The source itself, or a virtual raster that views it."""
        self._pass_credentials()
        if not (self.options or self.crs or self.tags or self.unmasked):
            return self.source
        path = Path(tempfile.mkdtemp(dir=scratch()), f"{self._stem()}.vrt")
        view = self._view(path)
        for number, tags in self.tags.items():
            band = view.GetRasterBand(number)
            for name, value in tags.items():
                band.SetMetadataItem(name, ",".join(filter(None, [band.GetMetadataItem(name), value])))
        for number in self.unmasked:
            view.GetRasterBand(number).DeleteNoDataValue()
            view.GetRasterBand(number).SetMetadataItem("_FillValue", None)
        view.FlushCache()
        return str(path)
