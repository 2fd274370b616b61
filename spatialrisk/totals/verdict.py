"""How far the totals can be trusted. A map's error may be well known and its totals not, or the reverse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spatialrisk.risk.matched.coverage import Coverage
from spatialrisk.risk.verdict import CAUTION, UNRELIABLE, VERDICTS, Doubt, Verdict, decide
from spatialrisk.totals.means import Means
from spatialrisk.wording import listed

# Of a 90% interval, as shares of the figure. Carbon standards commonly ask for the first.
_NARROW = 0.1
_WIDE = 0.5
_MOST = 0.5
_DEVIATIONS = 2.5  # of the labels: a mean such as a pH's is no yardstick beyond this many
CONSTANT = Doubt(UNRELIABLE, "Every label is the same, so nothing shows how the true values vary.")
PICKED = Doubt(
    CAUTION,
    "The samples seem to have been picked by class, so they cannot show how much there is of each. The "
    "areas are the map's own; to correct them, draw a probability sample.",
)


def doubts_of_gaps(coverage: Coverage) -> Iterator[Doubt]:
    """A map's error can be foretold away from the samples, but hardly its sign, on which a total rests."""
    if coverage.gap > _MOST:
        yield Doubt(
            CAUTION,
            f"{coverage.gap:.0%} of the target lies in gaps between the samples, where the map may be too "
            "high or too low throughout. A probability sample would show which.",
        )


@dataclass(frozen=True, kw_only=True)
class TotalsJudge:
    doubts: Sequence[Doubt]  # that hold for every figure
    classes: Sequence[str]
    labels: np.ndarray

    @property
    def _is_signed(self) -> bool:
        return bool(self.labels.min() < 0 < self.labels.max())

    def _margins(self, judged: Means) -> np.ndarray:
        """Half of each interval's width, as a share of its figure."""
        yardstick = np.abs(judged.value)
        if not self.classes:
            deviation = self.labels.std()
            yardstick = (
                np.full(1, _DEVIATIONS * deviation)
                if self._is_signed
                else yardstick.clip(max=_DEVIATIONS * deviation)
            )
        if CONSTANT in self.doubts:  # it says why, and nothing is a yardstick
            return 0 * yardstick
        return (judged.high - judged.low) / 2 / yardstick.clip(1e-100)

    def _of_widths(self, judged: Means) -> np.ndarray:
        return np.searchsorted([_NARROW, _WIDE], self._margins(judged))

    def of_each(self, judged: Means) -> list[str]:
        """The verdict on each of the figures, whose intervals are at `JUDGED_LEVEL`."""
        gravest = max((VERDICTS.index(doubt.verdict) for doubt in self.doubts), default=0)
        return [VERDICTS[max(own, gravest)] for own in self._of_widths(judged)]

    def of_sum(self, half_width: float, size: float) -> Verdict:
        """On a sum of areas. `size` is that of its parts, whatever their signs."""
        doubts = list(self.doubts)
        if not size:
            doubts.append(
                Doubt(UNRELIABLE, "No sample shows such change, so quote the interval's upper end.")
            )
        elif width := int(np.searchsorted([_NARROW, _WIDE], half_width / size)):
            bound = (_NARROW, _WIDE)[width - 1]
            reason = f"It may be off by more than {bound:.0%}, so quote it with its interval."
            doubts.append(Doubt(VERDICTS[width], reason))
        return decide(doubts, otherwise="The interval is narrow.")

    def of_target(self, judged: Means) -> Verdict:
        widths = self._of_widths(judged)
        doubts = list(self.doubts)
        if not self.classes and widths.any():
            advice = (
                "so quote it with the figure"
                if widths[0] == 1
                else "so quote its ends, and not the figure alone"
            )
            doubts.append(
                Doubt(VERDICTS[widths[0]], f"The interval is {'very ' * (widths[0] - 1)}wide, {advice}.")
            )
        for width, bound in ((1, _NARROW), (2, _WIDE)):
            if self.classes and (own := widths == width).any():
                is_most = width == 2 and judged.value[own].sum() > _MOST
                doubts.append(
                    Doubt(
                        UNRELIABLE if is_most else CAUTION,
                        f"These areas may be off by more than {bound:.0%}, so quote their "
                        f"intervals: {listed(np.array(self.classes)[own].tolist())}.",
                    )
                )
        if self.classes:
            return decide(doubts, otherwise="Every area's interval is narrow.")
        beside = " beside the spread of the labels" * self._is_signed
        return decide(doubts, otherwise=f"The interval is narrow{beside}.")
