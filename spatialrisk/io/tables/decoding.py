"""Turn the bytes of a table or Shapefile into text, and say so where the encoding had to be assumed."""

from __future__ import annotations

import codecs
import re

from charset_normalizer import from_bytes

from spatialrisk.errors import InputError

_ASSUMED = "cp1252"
_EXAMPLES = "such as cp1250 (Central European), cp1251 (Cyrillic) or gbk (Chinese)"


def known_encoding(name: str) -> str:
    """Python's own spelling of an encoding's name."""
    try:
        "text".encode(name)  # which also refuses the codecs that are not for text, such as hex
    except (LookupError, TypeError, ValueError):
        raise InputError(f"encoding= is {name!r}, which is unknown; give one {_EXAMPLES}.") from None
    return codecs.lookup(name).name


def _telling_name(text: str) -> str:
    """The first cell with a letter beyond ASCII, by which a reader can see whether it was decoded rightly."""
    found = re.search(r"[^\x00-\x7f]", text)
    start = found.start() if found else 0
    before = re.split(r'[\n\r\t,;|"]', text[max(start - 20, 0) : start])[-1]
    after = re.split(r'[\n\r\t,;|"]', text[start : start + 20])[0]
    return f"{before}{after}".strip(" ")


def decode(content: bytes, stated: str | None, file: str, notes: list[str]) -> str:
    """The text of `file`. Unicode shows itself, so the `stated` encoding is for a file that is not in it."""
    candidates = ["utf_8", "utf_16", stated or _ASSUMED]
    if stated in ("utf-16-le", "utf-16-be"):  # without a byte-order mark, these would pass for UTF-8
        candidates = [stated]
    # With one byte to judge the language by, no candidate is preferred for its looks: Unicode wins if it can.
    match = from_bytes(content, cp_isolation=candidates, steps=1, chunk_size=1, threshold=1.0).best()
    text = "" if match is None else str(match).rstrip("\x00\x1a")
    has_many_nulls = text.count("\x00") > len(text) / 10  # as UTF-16 has when it is read as anything else
    if match is None or has_many_nulls or (content.startswith(codecs.BOM_UTF8) and not match.bom):
        tried = f"is not in {stated}, as encoding= says" if stated else "is neither UTF-8 nor Windows-1252"
        raise InputError(
            f"Cannot read {file}: its text {tried}. Save it as UTF-8, or give encoding= the right one, "
            f"{_EXAMPLES}."
        )
    text = text.replace("\x00", " ")  # databases pad with these, and pandas would end the cell there
    if match.bom or text.isascii():
        return text
    used = known_encoding(match.encoding)
    if stated is None and used == _ASSUMED:
        notes.append(
            f"The encoding of {file} is not stated, so Windows-1252 was assumed, which gives "
            f"{_telling_name(text)!r}. If that is misspelt, give encoding= the right one, {_EXAMPLES}."
        )
    elif stated not in (None, "utf-8-sig", used):
        notes.append(
            f"The text of {file} is UTF-8, which gives {_telling_name(text)!r}, so it was not read as "
            f"{stated} (encoding=)."
        )
    return text
