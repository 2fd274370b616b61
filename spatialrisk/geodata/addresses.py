"""The ways to name a raster: a file, a table or variable in one, a member of a zip, or a URL."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from spatialrisk.errors import InputError
from spatialrisk.geodata import remote

_ZIPPED = re.compile(r"(?:/vsizip/|zip(?:\+file)?:/{1,2})?\{?(.+?\.zip)\}?(?:[!/\\]+(.*))?", re.IGNORECASE)
_FIELD = re.compile(r'"([^"]+)"|((?:[A-Za-z]:[\\/])?[^:"]+)')  # of DRIVER:file:part; a drive has a colon too
_PACKED = re.compile(r"/vsi(?:gzip|tar)/(.+?\.(?:gz|tgz|tar))(?:/.*)?")


@dataclass(frozen=True, kw_only=True)
class Address:
    name: str  # what GDAL opens, from any working directory
    origin: str  # the name of the file, without its folder
    stem: str
    file: Path | None = None  # on this machine: the zip, for a member of one
    member: str | None = None  # in a zip; "" for all of it
    part: str | None = None  # a table or variable

    @property
    def location(self) -> str:
        return remote.without_secrets(self.name.removeprefix("/vsizip/"))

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
    for field in list(_FIELD.finditer(text))[1:]:
        group = 1 if field[1] else 2
        path = _existing(field[group])
        holder = _zipped(field[group]) or (path and path.is_file() and _plain(path, Path(field[group])))
        if holder:
            name = text[: field.start(group)] + holder.name + text[field.end(group) :]
            return replace(holder, name=name, part=text[field.end() :].strip(':/"') or None)
    return None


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
    text, _, table = os.fspath(raster).partition("|layername=")
    if table:
        return replace(address_of(text), part=table)
    if remote.is_url(text):
        name = remote.file_name(text)
        return Address(name=text, origin=name.name, stem=name.stem)
    if address := _zipped(text):
        return address
    given = Path(text).expanduser()
    if file := _existing(text):
        return _plain(file, given)
    if not (":" in text[2:] or text.startswith("/vsi")):
        raise InputError(f"The file {given} does not exist; check the path.")
    if packed := _PACKED.fullmatch(text):
        return Address(name=text, origin=given.name, stem=given.stem, file=_existing(packed[1]))
    return _subdataset(text) or Address(name=text, origin=given.name, stem=given.stem)
