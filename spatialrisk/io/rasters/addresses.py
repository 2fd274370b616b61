"""The ways to name a raster: a file, a table or variable in one, a member of a zip, or a URL."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from spatialrisk.errors import InputError
from spatialrisk.io.rasters.remote import is_remote
from spatialrisk.keys import safe_address

_ZIPPED = re.compile(r"(?:/vsizip/|zip(?:\+file)?:/{1,2})?\{?(.+?\.zip)\}?(?:[!/\\]+(.*))?", re.IGNORECASE)
_FIELD = re.compile(r'"([^"]+)"|((?:[A-Za-z]:[\\/])?[^:"]+)')  # of DRIVER:file:part; a drive has a colon too
_LOST_SLASH = re.compile(r"\b(https?|ftp|s3|gs|az):/(?!/)", re.IGNORECASE)  # as in a Path of a URL
# GDAL hands such a URL to the NetCDF library, which cannot open it and prints it, with its key.
_SIGNED_NETCDF = re.compile(r'^(NETCDF:"?)(?=https?://.*[?@])', re.IGNORECASE)
_OF_QGIS = re.compile(r"\|(?:credential|option):| authcfg=")
_PACKED = re.compile(r"/vsi(?:gzip|tar)/(.+?\.(?:gz|tgz|tar))(?:/.*)?")


@dataclass(frozen=True, kw_only=True)
class Address:
    name: str = field(repr=False)  # what GDAL opens, from any working directory; it may hold a key
    origin: str  # the name of the file, without its folder
    stem: str
    file: Path | None = None  # on this machine: the zip, for a member of one
    member: str | None = None  # in a zip; "" for all of it
    part: str | None = None  # a table or variable

    @property
    def location(self) -> str:
        return self.name.removeprefix("/vsizip/") if self.file else safe_address(self.name)

    def members(self) -> list[str]:
        """The names of all files in the zip."""
        try:
            with ZipFile(str(self.file)) as archive:
                return sorted(name for name in archive.namelist() if not name.endswith("/"))
        except BadZipFile as error:
            raise InputError(
                f"Cannot read {self.file} ({error}); if it is damaged, copy it again."
            ) from error

    def sidecar(self, suffix: str) -> str | None:
        """GDAL's name for the file beside this one with `suffix`, after or in place of its own."""
        if self.file is None or self.part:
            return None
        own = PurePosixPath(self.member) if self.member else self.file
        for path in (f"{own}{suffix}", f"{own.with_suffix('')}{suffix}"):
            if self.member and path in self.members():
                return in_zip(self.file, path).name
            if not self.member and Path(path).exists():
                return path
        return None


def in_zip(archive: Path, member: str) -> Address:
    inner = PurePosixPath(member or archive.name)
    name = f"/vsizip/{archive}/{member}".rstrip("/")
    return Address(name=name, origin=inner.name, stem=inner.stem, file=archive, member=member)


def _existing(text: str) -> Path | None:
    path = Path(text).expanduser()
    return path.resolve() if os.path.exists(path) else None  # noqa: PTH110  Path's raises on long text.


def _zipped(text: str) -> Address | None:
    match = _ZIPPED.fullmatch(text)
    if not match:
        return None
    archive = _existing(match[1])
    if archive is None and match.start(1):  # a Path has lost one of the slashes in /vsizip//folder
        archive = _existing(f"/{match[1]}")
    return in_zip(archive, (match[2] or "").replace("\\", "/")) if archive and archive.is_file() else None


def _subdataset(text: str) -> Address | None:
    for found in list(_FIELD.finditer(text))[1:]:
        group = 1 if found[1] else 2
        path = _existing(found[group])
        holder = _zipped(found[group]) or (path and path.is_file() and _plain(path, Path(found[group])))
        if holder:
            name = text[: found.start(group)] + holder.name + text[found.end(group) :]
            return replace(holder, name=name, part=text[found.end() :].strip(':/"') or None)
    return None


def _elsewhere(name: str, file: Path | None = None) -> Address:
    """What only GDAL can find. Its bands are named after the part of it that may be shown."""
    shown = PurePosixPath(unquote(safe_address(name)).replace("\\", "/"))
    return Address(name=name, origin=shown.name, stem=shown.stem, file=file)


def _plain(file: Path, given: Path) -> Address:
    return Address(name=str(file), origin=given.name, stem=given.stem, file=file)


def matching(raster: str | os.PathLike[str]) -> list[str]:
    """The files of a pattern such as `*.tif`, which Windows' shells do not expand; or the name itself."""
    text = os.fspath(raster)
    is_pattern = re.search(r"[*?]", text) and not (
        _existing(text) or ":" in text[2:] or text.startswith("/vsi")
    )
    if not is_pattern:
        return [text]
    literal_brackets = os.path.expanduser(text).replace("[", "[[]")  # noqa: PTH111
    if found := sorted(glob.glob(literal_brackets)):  # noqa: PTH207  Path's takes no absolute pattern.
        return found
    raise InputError(f"No file matches {text}; check the path.")


def address_of(raster: str | os.PathLike[str]) -> Address:
    if _OF_QGIS.search(os.fspath(raster)):
        raise InputError(
            f"The address of {safe_address(os.fspath(raster))} has options or credentials that only QGIS "
            "reads; use the QGIS plugin, or put the options in a VRT and the keys in GDAL's variables."
        )
    text, _, table = os.fspath(raster).partition("|layername=")
    if table:
        return replace(address_of(text), part=table)
    if address := _zipped(text):
        return address
    given = Path(text).expanduser()
    if file := _existing(text):
        return _plain(file, given)
    if is_remote(url := _LOST_SLASH.sub(r"\1://", text, count=1)):
        return _elsewhere(_SIGNED_NETCDF.sub(r"\1/vsicurl/", url))
    if not (":" in text[2:] or text.startswith("/vsi")):
        raise InputError(f"The file {safe_address(str(given))} does not exist; check the path.")
    if packed := _PACKED.fullmatch(text):
        return _elsewhere(text, _existing(packed[1]))
    return _subdataset(text) or _elsewhere(text)
