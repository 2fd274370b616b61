"""The AUC that an independent survey of the target would find, and how far that estimate can be trusted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from spatialrisk.numerics.neighbours import nearest
from spatialrisk.risk.estimate import JUDGED_LEVEL
from spatialrisk.risk.fitted import SURVEY_AUC, SurveyLine
from spatialrisk.risk.verdict import CAUTION, UNRELIABLE, Doubt, doubts_of_applicability
from spatialrisk.species.fit import SpeciesFit
from spatialrisk.species.records import TARGET_GROUP, Records
from spatialrisk.totals.means import from_angle, to_angle

CHANCE = np.pi / 4  # an AUC of a half, on the angular scale
_FEW, _TOO_FEW = 30, 10  # cells with a presence
_NARROW = 0.2
_APART = 0.15  # of the target's radius
_BLIND = (
    "Nothing says where people looked, so their effort cannot be told from habitat: the map may show where "
    "recorders go. Give records of like species with target_group=, or a raster with effort=."
)


class Evidence(NamedTuple):
    """What cross-validation shows."""

    auc: float  # of the held-out presences, against where people looked
    n_presences: int
    is_corrected: bool

    @classmethod
    def of(cls, fit: SpeciesFit) -> Evidence:
        records = fit.records
        auc = float(fit.placements(records.elsewhere).mean())
        return cls(auc, int(records.present.sum()), records.correction is not None)

    def survey_auc(self, level: float, line: SurveyLine | None = None) -> tuple[float, float, float]:
        """The estimate, and the ends of its interval."""
        line = line or SURVEY_AUC["corrected" if self.is_corrected else "uncorrected"]
        deviation = np.sqrt(line.spread**2 + line.of_few**2 / self.n_presences)
        margins = ndtri((1 + level) / 2) * deviation * np.array([0, -1, 1])
        estimate, low, high = from_angle(
            CHANCE + line.slope * (to_angle(np.array(self.auc)) - CHANCE) + margins
        )
        return float(estimate), float(low), float(high)


def _lies_apart(records: Records) -> bool:
    """Whether the presences are far from the rest of their target group, as a like species' would not be."""
    xy = records.rows.xy
    if records.correction != TARGET_GROUP or xy is None:
        return False
    distances = nearest(xy[records.present], xy[records.elsewhere > 0])[0][:, 0]
    return bool(np.median(distances) > _APART * np.sqrt(xy[records.is_cell].var(axis=0).sum()))


def doubts_of_estimate(records: Records, evidence: Evidence, outside_share: float) -> Iterator[Doubt]:
    if not evidence.is_corrected:
        yield Doubt(CAUTION, _BLIND)
    if evidence.n_presences < _FEW:
        yield Doubt(
            UNRELIABLE if evidence.n_presences < _TOO_FEW else CAUTION,
            f"Only {evidence.n_presences} cells have a record of the species; add more if you can.",
        )
    if _lies_apart(records):
        yield Doubt(
            UNRELIABLE,
            "The target group lies elsewhere than the presences, so it does not show where their recorders "
            "looked. Give records of species that the same people collect, from the whole target.",
        )
    if evidence.auc < 0.55:
        yield Doubt(CAUTION, "The map ranks held-out records hardly better than chance would.")
    yield from doubts_of_applicability(outside_share)
    _, low, high = evidence.survey_auc(JUDGED_LEVEL)
    if high - low > _NARROW:
        yield Doubt(CAUTION, "The interval is wide, so quote it with the estimate.")
