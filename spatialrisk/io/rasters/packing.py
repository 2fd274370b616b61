"""From the numbers that a raster stores to its values: scale, sign, fill values and valid range."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

_FILL = 1e36  # beyond lie infinity, and the fill values of ArcGIS and NetCDF, which often go undeclared
_ROUNDING = 2 * float(np.finfo("float32").eps)
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def numbers(attribute: Any) -> list[Any]:
    """The numbers in a NetCDF attribute, or in the text that GDAL makes of one, such as `{0,100}`."""
    if isinstance(attribute, str):
        words = _NUMBER.findall(attribute)
        return [int(word) if word.lstrip("+-").isdigit() else float(word) for word in words]
    items = np.ravel([] if attribute is None else attribute).tolist()
    return [item for item in items if isinstance(item, int | float)]


@dataclass(frozen=True, kw_only=True)
class Packing:
    """How one band is stored, in the terms of the CF conventions."""

    dtype: np.dtype
    scale: float = 1.0
    offset: float = 0.0
    recast: bool = False  # `_Unsigned` gave `dtype` its sign
    decoded: bool = False  # xarray has applied the sign, scale and offset already
    missing: tuple[float, ...] = ()  # unpacked, as are the limits
    low: float = -_FILL
    high: float = _FILL

    @classmethod
    def of(
        cls,
        dtype: Any,
        attributes: Mapping[str, Any],
        *,
        scale: float,
        offset: float,
        nodata: Any,
        decoded: bool = False,
    ) -> Packing:
        dtype = np.dtype(dtype)
        kind = {"true": "u", "false": "i"}.get(str(attributes.get("_Unsigned")).lower())
        recast = kind is not None and dtype.kind in "iu"
        packing = cls(
            dtype=np.dtype(f"{kind}{dtype.itemsize}") if recast else dtype,
            scale=float(scale),
            offset=float(offset),
            recast=recast,
            decoded=decoded,
        )
        fills = numbers(nodata) + numbers(attributes.get("missing_value"))
        missing = tuple(value for value in map(packing.value_of, fills) if abs(value) <= _FILL)
        low, high = packing._limits(attributes)
        return replace(packing, missing=missing, low=max(low, -_FILL), high=min(high, _FILL))

    @property
    def scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    @property
    def whole_numbers(self) -> bool:
        return self.dtype.kind in "iub" and self.scale == 1

    @property
    def limited(self) -> bool:
        return (self.low, self.high) != (-_FILL, _FILL)

    def value_of(self, stored: Any) -> Any:
        if self.recast:
            least = float(np.iinfo(self.dtype).min)
            stored = (stored - least) % 2.0 ** (8 * self.dtype.itemsize) + least
        return stored * self.scale + self.offset if self.scaled else stored

    def with_nodata(self, values: Iterable[float]) -> Packing:
        """The same packing with `values` as nodata too. Each may be a stored number or an unpacked one."""
        both = [form for value in values for form in (value, self.value_of(value)) if abs(form) <= _FILL]
        return replace(self, missing=(*self.missing, *both))

    def unpack(self, stored: np.ndarray) -> np.ndarray:
        """Values, with NaN for nodata. `stored` may be overwritten."""
        with np.errstate(over="ignore", invalid="ignore"):  # a huge fill value, scaled
            values = stored if self.decoded else self.value_of(stored)
        absent = (values < self.low) | (values > self.high)
        for fill in self.missing:
            slack = self._tolerance(fill)
            absent |= (values >= fill - slack) & (values <= fill + slack)
        values[absent] = np.nan
        return values

    def _tolerance(self, value: float) -> float:
        """Enough for rounding to float32, and never enough to reach the next whole number stored."""
        rounding = _ROUNDING * (abs(value) + abs(self.offset))
        return rounding if self.dtype.kind == "f" else min(rounding, abs(self.scale) / 3)

    def _limits(self, attributes: Mapping[str, Any]) -> tuple[float, float]:
        limits = numbers(attributes.get("valid_range"))
        if len(limits) != 2:
            least = numbers(attributes.get("valid_min")) or [-np.inf]
            most = numbers(attributes.get("valid_max")) or [np.inf]
            limits = [least[0], most[0]]
        if not self._are_unpacked([limit for limit in limits if np.isfinite(limit)]):
            limits = [self.value_of(limit) if np.isfinite(limit) else limit * self.scale for limit in limits]
        low, high = sorted(limits)
        return low - self._tolerance(low), high + self._tolerance(high)

    def _are_unpacked(self, limits: list[Any]) -> bool:
        """CF has limits in stored units; older files, such as NCEP's, mark unpacked ones by their type."""
        if self.dtype.kind not in "iu" or not any(isinstance(limit, float) for limit in limits):
            return False
        storable = np.iinfo(self.dtype)
        low, high = sorted(end * self.scale + self.offset for end in (storable.min - 1, storable.max + 1))
        return any(limit % 1 for limit in limits) or all(low <= limit <= high for limit in limits)
