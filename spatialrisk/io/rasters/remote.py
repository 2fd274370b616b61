"""Reading through GDAL or from a server: how long to wait, and what to say when it fails."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import rasterio
from rasterio.errors import RasterioError

from spatialrisk.errors import InputError
from spatialrisk.keys import safe_address, safe_reason, unwrapped, without_keys

_REMOTE = re.compile(r"\b(?:https?|ftp|s3|gs|az)://|/vsi(?:curl|s3|gs|az|adls|oss|swift)", re.IGNORECASE)
PATIENCE = 60  # seconds without a byte
# GDAL would otherwise wait for ever on a silent server, and give up at a busy one's first refusal.
_DEFAULTS = {
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    "GDAL_HTTP_LOW_SPEED_TIME": str(PATIENCE),
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
    "GDAL_HTTP_MAX_RETRY": "2",
    "GDAL_HTTP_RETRY_DELAY": "1",
}
_being_read: ContextVar[str] = ContextVar("being_read", default="")


def is_remote(address: str) -> bool:
    return bool(_REMOTE.search(address))


def settings() -> dict[str, str]:
    """GDAL's options for servers, which Zarr stores follow too. The user's own win."""
    own = {**os.environ, **(rasterio.env.getenv() if rasterio.env.hasenv() else {})}
    return {name: str(own.get(name, default)) for name, default in _DEFAULTS.items()}


def _hide_keys(record: logging.LogRecord) -> bool:
    """GDAL quotes the whole address when it retries or fails, and rasterio logs what GDAL says."""
    if address := _being_read.get():
        record.msg = without_keys(record.getMessage().replace(address, safe_address(address)))
        record.args = None
    return True


for _logger in ("rasterio._env", "rasterio._err"):
    logging.getLogger(_logger).addFilter(_hide_keys)


@contextmanager
def reading(address: str, fix: str) -> Iterator[None]:
    """Set GDAL up to read `address`, and turn any failure into an InputError. `fix` is for a local source.

    Outside such an environment, GDAL prints its complaints, with the address.
    """
    options = settings()
    if is_remote(address) and "?" in unwrapped(address):
        # GDAL would append .ovr or .msk to the query, and a server that ignores it would give the raster.
        options["GDAL_DISABLE_READDIR_ON_OPEN"] = "EMPTY_DIR"
    token = _being_read.set(address)
    try:
        with rasterio.Env(**options):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # GDAL's errors have no public class, and a lazy array may run any code
        shown = safe_address(address)
        reason = safe_reason(error, address)
        if isinstance(error, RasterioError):
            reason = f"GDAL says: {reason}"
        if is_remote(address):
            shown += " from its server"
            fix = (
                "check the address, the connection and any proxy or key, and that the server gives parts of "
                "files. Or download it"
            )
        # The cause is not chained, since Python would print it with its key.
        raise InputError(f"Cannot read {shown} ({reason}); {fix}.") from None
    finally:
        _being_read.reset(token)
