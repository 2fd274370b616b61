"""The files of a Zarr store, here or on a server. One that is absent is told from one that fails."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp
import fsspec
import yarl
from zarr.abc.store import OffsetByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.storage import FsspecStore

from spatialrisk.io.rasters.remote import PATIENCE, is_remote, settings
from spatialrisk.keys import safe_reason, unwrapped

_BUSY = (429, 500, 502, 503, 504)  # the statuses after which GDAL asks again
_NO_SUCH_KEY = "spatialrisk-no-such-key"


def _status(error: Exception) -> int | None:
    """What HTTP calls the failure. fsspec's `info` calls any a missing file, with the true one as cause."""
    for failure in (error.__cause__, error):
        if isinstance(failure, aiohttp.ClientError | TimeoutError):
            return getattr(failure, "status", None)
    if isinstance(error, PermissionError):
        return HTTPStatus.FORBIDDEN
    return HTTPStatus.NOT_FOUND if isinstance(error, FileNotFoundError) else None


@dataclass(kw_only=True, repr=False)
class Files:
    """A bucket that hides its list answers 403 for a file that it lacks, as it does once a key has expired.

    So a 403 means "absent" only in such a bucket, and only while the store is being opened, when the absent
    chunks are counted for a note. After that it is an error.
    """

    root: str
    query: str  # a signature, which each file's address needs
    options: dict[str, Any]  # for fsspec
    retries: int
    delay: float
    is_opening: bool = True
    hides_list: bool = False
    known: dict[str, bool] = field(default_factory=dict)  # whether each file that was looked for is there

    @classmethod
    def at(cls, address: str) -> Files:
        url = re.sub(r"^/vsi(s3|gs|az)/", r"\1://", unwrapped(address).removeprefix("/vsicurl/"))
        query = ""
        options: dict[str, Any] = {}
        if url.lower().startswith("http"):
            url, _, query = url.partition("?")
            url = str(yarl.URL(url))
            patience = aiohttp.ClientTimeout(sock_connect=PATIENCE, sock_read=PATIENCE)
            # Without `encoded` it would respell the signature, and without `trust_env` ignore the proxy.
            options = {"encoded": True, "client_kwargs": {"timeout": patience, "trust_env": True}}
        files = cls(
            root=url.rstrip("/"),
            query=query,
            options=options,
            retries=int(settings()["GDAL_HTTP_MAX_RETRY"]),
            delay=float(settings()["GDAL_HTTP_RETRY_DELAY"]),
        )
        if is_remote(address):
            status, _ = files._ask(_NO_SUCH_KEY, lambda system, path: system.info(path))
            files.hides_list = status == HTTPStatus.FORBIDDEN
        return files

    def _ask(self, key: str, request: Callable[[Any, str], Any]) -> tuple[int, Any]:
        """The status of a request, and its answer."""
        system, root = fsspec.core.url_to_fs(self.root, **self.options)
        path = f"{root}/{quote(key) if self.options else key}" + (f"?{self.query}" if self.query else "")
        attempt = 0
        while True:
            try:
                return HTTPStatus.OK, request(system, path)
            except (OSError, aiohttp.ClientError) as error:
                status = _status(error)
                if status is None:
                    raise OSError(safe_reason(error)) from None
            if status not in _BUSY or attempt >= self.retries:
                return status, None
            time.sleep(self.delay * 2**attempt)
            attempt += 1

    def _answer(self, key: str, request: Callable[[Any, str], Any]) -> Any:
        """The answer to a request, or None if the file is absent."""
        if self.known.get(key) is False:
            return None
        status, answer = self._ask(key, request)
        is_hidden = status == HTTPStatus.FORBIDDEN and self.hides_list and self.is_opening
        is_absent = (status == HTTPStatus.NOT_FOUND or is_hidden) and key not in self.known
        if status != HTTPStatus.OK and not is_absent:
            raise OSError(f"HTTP status {status:d} for {key}" if self.options else f"{key} cannot be read")
        self.known[key] = not is_absent
        return answer

    def has(self, key: str) -> bool:
        if not is_remote(self.root):  # far quicker, for a store of many chunks
            with suppress(FileNotFoundError):
                return bool(Path(self.root, key).stat())
            return False
        if key not in self.known:
            self._answer(key, lambda system, path: system.info(path))
        return self.known[key]

    def read(self, key: str, start: int | None = None, end: int | None = None) -> bytes | None:
        """The file, or a range of its bytes. A negative `start` counts from its end."""

        def request(system: Any, path: str) -> bytes:
            first = start
            last = end
            if first is not None and first < 0:  # Azure gives no range that counts from the end
                last = system.size(path)
                first += last
            return system.cat_file(path, start=first, end=last)

        return self._answer(key, request)

    def finish_opening(self) -> None:
        """Show that what was refused is absent: the key must still be good for a file that is there."""
        present = next(key for key, is_there in self.known.items() if is_there)
        self._answer(present, lambda system, path: system.info(path))
        self.is_opening = False


def _as_specified(content: bytes) -> bytes:
    """The metadata of an array of version 3. GDAL leaves out parts that the format requires."""
    metadata = json.loads(content)
    if metadata.get("node_type") != "array":
        return content
    codecs = metadata.setdefault("codecs", [])
    names = [codec["name"] if isinstance(codec, dict) else codec for codec in codecs]
    if set(names) <= {"transpose", "gzip", "blosc", "zstd"}:
        codecs.insert(names.count("transpose"), {"name": "bytes", "configuration": {"endian": "little"}})
    attributes = metadata.get("attributes", {})
    if metadata.get("fill_value") is None:
        metadata["fill_value"] = 0
    elif "_CRS" in attributes and not isinstance(metadata["fill_value"], str):
        attributes.setdefault("missing_value", metadata["fill_value"])  # where GDAL keeps its nodata
    return json.dumps(metadata).encode()


class Store(FsspecStore):
    """What zarr reads `files` through."""

    files: Files

    @classmethod
    def of(cls, files: Files) -> Store:
        store = cls.from_url(files.root, storage_options=files.options, read_only=True)
        assert isinstance(store, Store)
        store.files = files
        return store

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        start = end = None
        if isinstance(byte_range, RangeByteRequest):
            start = byte_range.start
            end = byte_range.end
        elif isinstance(byte_range, OffsetByteRequest):
            start = byte_range.offset
        elif isinstance(byte_range, SuffixByteRequest):
            start = -byte_range.suffix
        content = await asyncio.to_thread(self.files.read, key, start, end)
        if content is None:
            return None
        return prototype.buffer.from_bytes(_as_specified(content) if key.endswith("zarr.json") else content)
