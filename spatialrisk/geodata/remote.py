"""Rasters on a server: what they are called, and what to say when it fails."""

from __future__ import annotations

import os
import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

import rasterio

from spatialrisk.errors import InputError

_URL = re.compile(r"(?:/vsicurl/)?(?:https?|ftp|s3|gs|az)://|/vsi(?:s3|gs|az)/", re.IGNORECASE)
_SECRETS = re.compile(r"(?<=://)[^/@\s]+@|(?<=\S)\?[\w%.-]+=[^\s'\"]*")
PATIENCE = 60  # seconds without a byte
# GDAL would otherwise wait for ever on a silent server, and give up at a busy one's first refusal.
_GDAL = {
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    "GDAL_HTTP_LOW_SPEED_TIME": str(PATIENCE),
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
    "GDAL_HTTP_MAX_RETRY": "2",
    "GDAL_HTTP_RETRY_DELAY": "1",
}


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def without_secrets(text: str) -> str:
    """A signed address carries its key in the query, which must reach no report or message."""
    return _SECRETS.sub("", text) if "://" in text else text


def file_name(url: str) -> PurePosixPath:
    return PurePosixPath(PurePosixPath(unquote(urlsplit(url.removeprefix("/vsicurl/")).path)).name)


def patient() -> rasterio.Env:
    """The user's own settings win."""
    own = {*os.environ, *(rasterio.env.getenv() if rasterio.env.hasenv() else ())}
    return rasterio.Env(**{name: value for name, value in _GDAL.items() if name not in own})


def unreachable(url: str, error: BaseException) -> InputError:
    reason = " ".join(str(error.__cause__ or error).split()).rstrip(".") or type(error).__name__
    return InputError(
        without_secrets(
            f"Cannot read {url} from its server ({reason}); check the address, the connection and any proxy "
            "or key, and that the server gives parts of files. Or download it."
        )
    )
