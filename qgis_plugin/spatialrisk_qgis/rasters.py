"""A raster layer as the engine should read it: with the CRS and the nodata that were set in QGIS."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProcessingUtils, QgsRasterRange

_MOST_CODES = 1000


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

    source: str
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
            source=layer.source().split("|")[0],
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
        return PurePosixPath(self.source.replace("\\", "/").partition("?")[0]).stem

    def path(self) -> str:
        """The source itself, or a virtual raster that views it."""
        if not (self.crs or self.tags or self.unmasked):
            return self.source
        path = Path(QgsProcessingUtils.generateTempFilename("view")).with_name(f"{self._stem()}.vrt")
        view = gdal.Translate(str(path), self.source, format="VRT", outputSRS=self.crs)
        if view is None:
            raise QgsProcessingException(f"Cannot pass {self.source} to the engine: {gdal.GetLastErrorMsg()}")
        for number, tags in self.tags.items():
            band = view.GetRasterBand(number)
            for name, value in tags.items():
                band.SetMetadataItem(name, ",".join(filter(None, [band.GetMetadataItem(name), value])))
        for number in self.unmasked:
            view.GetRasterBand(number).DeleteNoDataValue()
            view.GetRasterBand(number).SetMetadataItem("_FillValue", None)
        view.FlushCache()
        return str(path)
