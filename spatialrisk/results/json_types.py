"""Any value in the types that JSON has."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd


def plain(value: Any) -> Any:
    """`value` in JSON's types. What is undefined becomes null; a table, an object of its rows."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("index"))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.floating):
        return plain(float(value))
    if isinstance(value, np.generic):
        return value.item()
    return None if value is pd.NA else value
