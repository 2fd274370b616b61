"""What would betray a point's mapped class in a blind sheet, in a form that no eye can read.

It is scrambled and not encrypted, since any copy of spatialrisk must read the sheet.
"""

from __future__ import annotations

import hashlib
import struct
from typing import NamedTuple

_ID = struct.Struct(">I")
_SECRET = struct.Struct(">HId")


class Hidden(NamedTuple):
    id: int
    part: int
    quota: int
    weight: float


def _scrambled(content: bytes, sample: str, point: bytes) -> bytes:
    """Scramble `content`.

    Scrambling it again gives it back. Each point has another key, so that points of one stratum do not look
    alike.
    """
    key = hashlib.sha256(sample.encode() + point).digest()
    return bytes(one ^ other for one, other in zip(content, key, strict=False))


def seal(hidden: Hidden, sample: str) -> str:
    point = _ID.pack(hidden.id)
    secret = _SECRET.pack(hidden.part, hidden.quota, hidden.weight)
    checksum = hashlib.sha256(secret).digest()[:2]
    return (point + _scrambled(secret + checksum, sample, point)).hex()


def unseal(text: str, sample: str) -> Hidden | None:
    """What `text` hides, or None if it is not what `seal` gave."""
    try:
        content = bytes.fromhex(text)
        point = content[: _ID.size]
        secret = _scrambled(content[_ID.size :], sample, point)[: _SECRET.size]
        hidden = Hidden(*_ID.unpack(point), *_SECRET.unpack(secret))
    except (ValueError, struct.error):
        return None
    return hidden if seal(hidden, sample) == text else None
