"""Several models or maps in one table, the best first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.design import Design
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.ranking import paired_margins, ratio_residuals
from spatialrisk.risk.verdict import Verdict

_DIFFERENCE = ["difference", "difference_low", "difference_high"]


class Outcome(NamedTuple):
    estimate: Estimate
    naive: float
    verdict: Verdict


def ranking(
    outcomes: Mapping[str, Outcome],
    errors: Mapping[str, str],
    metric: Metric,
    difference: Callable[[str, str], tuple[float, float, float]],
) -> pd.DataFrame:
    """`difference` gives one's figure minus another's, with its interval. Those with `errors` come last."""
    order = sorted(outcomes, key=lambda name: outcomes[name].estimate.mean)
    rows = [
        (
            metric.figure(outcomes[name].estimate.mean),
            *metric.interval(outcomes[name].estimate.interval),
            outcomes[name].naive,
            *(difference(name, order[0]) if name != order[0] else (0.0, 0.0, 0.0)),
        )
        for name in order
    ]
    table = pd.DataFrame(rows, index=order, columns=["estimate", "low", "high", "naive", *_DIFFERENCE])
    table.insert(0, "rank", pd.array(range(1, len(order) + 1), dtype="Int64"))
    table = table.reindex([*order, *errors])
    table["error"] = [errors.get(name, "") for name in table.index]
    verdicts = [outcomes[name].verdict if name in outcomes else Verdict("", ()) for name in table.index]
    table["verdict"] = [verdict.word for verdict in verdicts]
    table["reasons"] = [" ".join(verdict.reasons) for verdict in verdicts]
    return table


@dataclass(frozen=True, kw_only=True)
class ClassComparison:
    """Several maps' classes at one sample, by their names."""

    design: Design
    observed: np.ndarray
    mapped: Mapping[str, np.ndarray]
    level: float

    def _parts(self, name: str, label: str, figure: str) -> tuple[np.ndarray, np.ndarray]:
        is_mapped = self.mapped[name] == label
        is_observed = self.observed == label
        return 1.0 * (is_mapped & is_observed), 1.0 * (
            is_mapped if figure == "users_accuracy" else is_observed
        )

    def rows(self, order: list[str]) -> Iterator[dict[str, Any]]:
        """Each difference is from the first map."""
        for label in sorted({*self.observed, *np.concatenate(list(self.mapped.values()))}):
            for figure in ("users_accuracy", "producers_accuracy"):
                of_best = self._parts(order[0], label, figure)
                best, its_residuals = ratio_residuals(self.design, *of_best)
                for name in order:
                    parts = self._parts(name, label, figure)
                    ratio, residuals = ratio_residuals(self.design, *parts)
                    low, high = self.design.ratio(*parts, level=self.level).interval
                    below, above = (
                        (0.0, 0.0)
                        if name == order[0]
                        else paired_margins(
                            self.design,
                            residuals - its_residuals,
                            among=parts[1] + of_best[1] > 0,
                            level=self.level,
                        )
                    )
                    ends = np.clip(ratio - best + np.array([0, -below, above]), -1, 1).tolist()
                    row = {
                        "class": label,
                        "figure": figure,
                        "map": name,
                        "estimate": ratio,
                        "low": low,
                        "high": high,
                    }
                    yield row | dict(zip(_DIFFERENCE, ends, strict=True))
