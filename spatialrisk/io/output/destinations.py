"""Where output may go, and how it gets there: whole or not at all, and never over what it did not write."""

from __future__ import annotations

import os
import secrets
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.errors import RasterioError

from spatialrisk.cancelling import last_chance
from spatialrisk.errors import InputError
from spatialrisk.io.output.manifest import SIDECARS, Manifest, digest, files_in, read_manifest

_CLUTTER = ("thumbs.db", "desktop.ini", "icon\r", "__macosx")  # beside hidden files, such as .DS_Store
_WRITE_ERRORS = (OSError, sqlite3.Error, DataSourceError, DataLayerError, RasterioError)


def files_named(*arguments: object) -> tuple[Path, ...]:
    """Those of a call's arguments that are paths of files, or lists of them."""
    found: list[Path] = []
    for argument in arguments:
        if isinstance(argument, list | tuple):
            found += files_named(*argument)
        elif isinstance(argument, str | os.PathLike):
            path = os.path.expanduser(os.fspath(argument).partition("|")[0])  # noqa: PTH111
            if os.path.isfile(path):  # noqa: PTH113  Unlike Path's, it takes text that is too long for a name.
                found.append(Path(path).resolve())
    return tuple(found)


@dataclass(frozen=True)
class FolderKind:
    """A kind of output that is a folder, with a JSON file that describes it."""

    title: str
    description: str
    read_manifest: Callable[[Path], Manifest] = read_manifest  # from the path of that file


@contextmanager
def _hidden_folder(parent: Path, name: str) -> Iterator[Path]:
    """A new hidden folder, which is not `tempfile`'s.

    On Windows, what is made in that stays private to its owner after it is moved out, and where it cannot
    write it tries again for hours.
    """
    folder = parent / f".{name}.partial-{secrets.token_hex(4)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Destination:
    path: Path
    overwrite: bool
    inputs: Collection[Path]  # the files that the job read

    @classmethod
    def at(cls, path: str | os.PathLike[str], overwrite: bool, inputs: Collection[Path]) -> Destination:
        return cls(Path(path).expanduser(), overwrite, inputs)

    def is_taken(self) -> bool:
        if not self.path.is_dir():
            return self.path.exists()
        names = [entry.name.lower() for entry in self.path.iterdir()]
        return any(not name.startswith(".") and name not in _CLUTTER for name in names)

    def _check_inputs(self) -> None:
        for file in filter(Path.exists, self.inputs):
            if file.samefile(self.path):
                raise InputError(f"{self.path} is an input, and is never replaced; choose another path=.")
            if any(folder.samefile(self.path) for folder in file.parents):
                raise InputError(f"{self.path} holds the input {file.name}; choose another path=.")

    def check(self, suffixes: Collection[str] = ()) -> None:
        """Refuse, before any work, a place that cannot or must not be written."""
        if suffixes and (self.path.suffix.lower() not in suffixes or self.path.is_dir()):
            raise InputError(
                f"Cannot write {self.path}: give a file name that ends in {', '.join(suffixes)}."
            )
        try:
            nearest = next(parent for parent in self.path.resolve().parents if parent.exists())
            with _hidden_folder(nearest, self.path.name):
                pass
            if not self.is_taken():
                return
            self._check_inputs()
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path} ({error.strerror}); choose another path=."
            ) from error
        if not self.overwrite:
            what = "write a layer in it" if self.path.suffix.lower() == ".gpkg" else "replace it"
            raise InputError(
                f"{self.path} already exists; pass overwrite=True to {what}, or choose another path=."
            )

    def check_folder(self, kind: FolderKind) -> list[str]:
        """The same for a folder. Returns the files of any earlier output there, which may be replaced."""
        replace(self, overwrite=True).check()
        if not self.is_taken():
            return []
        try:
            earlier = kind.read_manifest(self.path / kind.description)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.path} exists and is not a {kind.title}, so even overwrite=True will not write there; "
                "choose another path=."
            ) from error
        self.check()
        for name, written in earlier.items():
            if digest(self.path / name) != written:
                raise InputError(
                    f"{self.path / name} holds data that spatialrisk did not write, since it was changed "
                    "after the run; move or delete it, or choose another path=."
                )
        return [*earlier, kind.description]

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A path of the same name in a hidden folder beside the destination, which is removed afterwards."""
        path = self.path.resolve()
        created = [parent for parent in path.parents if not parent.exists()]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with _hidden_folder(path.parent, path.name) as folder:
                yield folder / path.name
        except PermissionError as error:
            name = Path(error.filename or self.path).name
            raise InputError(
                f"Cannot replace {name} at {self.path} ({error.strerror}); if it is open in QGIS, Excel or "
                "another program, close it there, or choose another path=."
            ) from error
        except _WRITE_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"Cannot write {self.path} ({cause}); free some disk space or choose another path=."
            ) from error
        finally:
            for parent in created:
                if parent.is_dir() and not any(parent.iterdir()):
                    parent.rmdir()

    @contextmanager
    def file(self) -> Iterator[Path]:
        """What is written at this path replaces the destination, once the block has succeeded.

        So does any sidecar that is written beside it.
        """
        with self.scratch() as new:
            yield new
            self.check()  # another run may have written there meanwhile
            last_chance()
            new.replace(self.path.resolve())
            for ending in SIDECARS:
                Path(f"{self.path}{ending}").unlink(missing_ok=True)
            if (names := Path(f"{new}.aux.xml")).exists():
                names.replace(f"{self.path}.aux.xml")

    @contextmanager
    def folder(self, kind: FolderKind) -> Iterator[Path]:
        """What is written in this folder replaces an earlier output of its kind. Other files never move."""
        self.check_folder(kind)
        with self.scratch() as new:
            new.mkdir()
            yield new
            earlier = self.check_folder(kind)  # another run may have written there meanwhile
            last_chance()
            if self.path.exists():
                self._merge(new, earlier)
            else:
                new.rename(self.path.resolve())

    def _merge(self, new: Path, earlier: list[str]) -> None:
        written = files_in(new)
        old = {*earlier, *(name + ending for name in (*earlier, *written) for ending in SIDECARS)}
        for name in written:
            if os.path.lexists(self.path / name) and name not in old:
                raise InputError(
                    f"{self.path / name} holds data that spatialrisk did not write; move it, or choose "
                    "another path=."
                )
        previous = new.with_name(f"{new.name}.previous")
        moves = [(self.path / name, previous / name) for name in old if (self.path / name).exists()]
        moves += [(new / name, self.path / name) for name in written]
        done = []
        try:
            for origin, goal in moves:
                goal.parent.mkdir(exist_ok=True, parents=True)
                done.append((origin, goal))
                origin.rename(goal)
        except BaseException:  # an interrupt too
            for origin, goal in reversed(done):
                if not origin.exists():
                    goal.rename(origin)
            raise
