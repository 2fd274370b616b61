"""The package's functions, defined in the embedded R."""

from __future__ import annotations

from functools import cache, partial
from typing import Any, cast

import pandas as pd
import xarray as xr

from spatialrisk.rbridge.calls import FUNCTIONS, fields, run
from spatialrisk.rbridge.convert import from_r, to_r
from spatialrisk.rbridge.metric import CallbackMetric
from spatialrisk.rbridge.session import call, robjects, through_r

_WRAPPER = """function(python, name) {
  force(name)
  function(...) {
    given <- list(...)
    named <- nzchar(c(names(given), character(length(given)))[seq_along(given)])
    answer <- python(name, unname(given[!named]), given[named])
    if (!is.null(answer$error)) stop(answer$error, call. = FALSE)
    for (message in answer$warnings) warning(message, call. = FALSE)
    answer$value
  }
}"""


def _answer(name: Any, positional: Any, named: Any) -> Any:
    as_python = robjects().conversion.get_conversion().rpy2py
    try:
        arguments = dict(cast(dict[str, Any], from_r(as_python(named))))
        out = arguments.pop("out", None)
        if callable(arguments.get("metric")):
            callback = call("metric_callback", arguments["metric"])
            arguments["metric"] = CallbackMetric(partial(through_r, callback))
        answer = run(name[0], cast(list[Any], from_r(as_python(positional))), arguments)
        if out and "value" in answer:
            answer = run("save", [answer["value"], out], {}) | {"value": answer["value"]}
        if "value" in answer and not isinstance(answer["value"], pd.DataFrame | xr.Dataset):
            answer["value"] = fields(answer["value"])
        return to_r(answer)
    except Exception as error:  # rpy2 would print it, and hand R nothing
        return to_r({"error": f"{type(error).__name__}: {error}"})


@cache
def _in_r() -> Any:
    """The function that R calls. It is cached, because R holds only a pointer to it."""
    return robjects().rinterface.rternalize(_answer)


def expose() -> list[str]:
    """Define `sr_assess` and its siblings in R's global environment, and return their names.

    They take the Python functions' arguments, and `out=` to save the result. They return lists and tables.

    Example:
        >>> "sr_assess" in expose()  # doctest: +SKIP
        True
    """
    for name in FUNCTIONS:
        robjects().globalenv[name] = call(_WRAPPER, _in_r(), name)
    return list(FUNCTIONS)
