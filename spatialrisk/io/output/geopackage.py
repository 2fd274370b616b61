"""What a GeoPackage holds, and copies of one that another program may have open."""

from __future__ import annotations

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

OWN_KEY = "spatialrisk_fid"  # the key column of every layer that we write, which marks it as ours
_STYLES = "layer_styles"  # QGIS's


def is_geopackage(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".gpkg" and path.is_file() and tables(path) is not None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CORRUPT"):
            return False
        raise


def tables(path: Path) -> dict[str, bool]:
    """Its layers, rasters and tables, each with whether we wrote it."""
    with closing(sqlite3.connect(path)) as database:
        marked = "select count(*) from pragma_table_info(table_name) where name = ?"
        rows = database.execute(f"select table_name, ({marked}) from gpkg_contents", [OWN_KEY])
        return {name: bool(ours) for name, ours in rows}


def foreign_tables(path: Path) -> list[str]:
    return [name for name, ours in tables(path).items() if not ours and name != _STYLES]


def digest(path: Path) -> str:
    """A digest of the names and rows of all its tables, but for the styles that QGIS keeps there."""
    found = hashlib.sha256()
    with closing(sqlite3.connect(path)) as database:
        for name in sorted(set(tables(path)) - {_STYLES}):
            quoted = name.replace('"', '""')
            rows = database.execute(f'select * from "{quoted}"')
            found.update(ascii([name, *(column[0] for column in rows.description)]).encode())
            for row in rows:
                found.update(ascii(row).encode())
    return found.hexdigest()


def copy_database(origin: Path, goal: Path) -> None:
    """Copy it in one transaction, and with any changes that still wait in a write-ahead log."""
    with closing(sqlite3.connect(origin)) as source, closing(sqlite3.connect(goal)) as copy:
        copy.execute("begin immediate")  # fails if it is locked, where the backup would wait for ever
        copy.rollback()
        source.backup(copy)
