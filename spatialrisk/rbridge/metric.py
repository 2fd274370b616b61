"""An R function of two vectors as a metric."""

from __future__ import annotations

from collections.abc import Callable
from threading import current_thread, main_thread
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.rbridge.wire import pack, unpack


class CallbackMetric:
    """`callback` is from R's `metric_callback`: it answers a packed table with another, or with an error."""

    def __init__(self, callback: Callable[..., Any]) -> None:
        self.callback = callback
        self.__name__ = "an R function"  # for the record of the options

    def __call__(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if current_thread() is not main_thread():  # R would crash, or wait for ever
            raise InputError("A metric that is an R function works only on the main thread; run this there.")
        answer = self.callback(pack(pd.DataFrame({"y": y, "predicted": predicted})))
        if isinstance(answer, str):
            raise InputError(
                f"The metric failed (R said: {answer}); give metric= a function of the vectors "
                "(y, predicted) that returns a number for each row."
            )
        return unpack(answer)["loss"].to_numpy(float)
