"""Values that the user declares to mean "missing"."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import require_columns
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.io.tables.column_types import are_codes, as_numbers_if_all
from spatialrisk.io.tables.decimal_mark import plainly_written
from spatialrisk.models.encoding import level_name


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


@dataclass(frozen=True)
class Nodata:
    by_name: Mapping[str | None, list[Any]] = field(default_factory=dict)  # under None, those for every name

    @classmethod
    def read(cls, stated: Any) -> Nodata:
        """Read it from a value, "name=value", a list of those, or a mapping of name to values."""
        if isinstance(stated, Mapping):
            return cls({str(name): _listed(values) for name, values in stated.items()})
        by_name: dict[str | None, list[Any]] = {}
        for item in [] if stated is None else _listed(stated):
            name, _, value = item.rpartition("=") if isinstance(item, str) else ("", "", item)
            if isinstance(value, str) and "," in value:
                raise InputError(
                    f"Give the values of nodata= one by one, with a decimal point, not {item!r}."
                )
            by_name.setdefault(name.strip() or None, []).append(value)
        return cls(by_name)

    def check_names(self, offered: Collection[str]) -> None:
        require_columns(offered, filter(None, self.by_name), "the inputs", "nodata")

    def _values(self, name: str) -> list[Any]:
        return [*self.by_name.get(None, []), *self.by_name.get(name, [])]

    def _numbers(self, name: str) -> list[float]:
        return pd.to_numeric(pd.Series(self._values(name), dtype=object), errors="coerce").dropna().tolist()

    def in_stack(self, stack: Stack, *aliases: str) -> Stack:
        """The `aliases` are other names for its bands, such as "map"."""
        shared = [value for alias in aliases for value in self._numbers(alias)]
        return stack.with_nodata({name: self._numbers(name) + shared for name in stack.names})

    def in_column(self, column: pd.Series) -> pd.Series:
        name = str(column.name)
        if not self._values(name):
            return column
        missing = column.astype(object).isin([level_name(value).strip() for value in self._values(name)])
        numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
        for value in self._numbers(name):
            # A fraction or a huge value may have been rounded to single precision, and a code has not.
            exact = abs(value) < 2**53 and value % 1 == 0
            missing |= np.isclose(numbers, value, rtol=0 if exact else 1e-6, atol=0)
        kept = column.mask(missing)
        if not (missing & np.isnan(numbers)).any():
            return kept
        # A word such as ND may be all that kept the column from being read as numbers.
        amounts = as_numbers_if_all(kept)
        if amounts is None:
            return kept
        filled = amounts.notna()
        return kept if are_codes(plainly_written(kept[filled].astype(str)), amounts[filled]) else amounts
