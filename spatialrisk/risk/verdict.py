"""How far an estimate can be trusted, why, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spatialrisk.risk.coverage import Coverage
from spatialrisk.risk.design import Design
from spatialrisk.risk.estimate import RiskEstimate

VERDICTS = ("reliable", "caution", "unreliable")
_CAUTION, _UNRELIABLE = 1, 2
_OUTSIDE, _GAP, _MOST = 0.15, 0.125, 0.5  # shares of the target
_FEW, _TOO_FEW = 50, 10  # effective samples
_WIDE = 0.4  # how far the interval may reach above the error, as a share of it

Finding = tuple[int, str]


@dataclass(frozen=True)
class Evidence:
    risk: RiskEstimate
    accuracy: bool  # the figure is one minus the error
    coverage: Coverage
    outside_share: float
    n_units: int
    lossless: bool
    lost_classes: Sequence[str]
    rare_classes: Sequence[str]  # missing from the training rows of a random fold
    failures: Sequence[str]
    unit: str

    def length(self, distance: float) -> str:
        kilometres = self.unit == "m" and distance >= 2000
        value = float(f"{distance / (1000 if kilometres else 1):.2g}")
        return f"{value:,g} {'km' if kilometres else self.unit}"


def _reach(evidence: Evidence) -> Iterator[Finding]:
    coverage, outside = evidence.coverage, evidence.outside_share
    if outside > _OUTSIDE:
        yield (
            (_UNRELIABLE if outside > _MOST else _CAUTION),
            (
                f"{outside:.0%} of the target is outside the area of applicability: its predictors are "
                f"unlike any sample's. "
                "Mask it with the applicability map, or add samples there."
            ),
        )
    elif coverage.feature_gap > _GAP:
        yield (
            _CAUTION,
            (
                f"{coverage.feature_gap:.0%} of the target has predictor values that the samples cover "
                f"only thinly. "
                "Add samples where the dissimilarity is high."
            ),
        )
    if coverage.far > _MOST:
        yield (
            _UNRELIABLE,
            (
                f"{coverage.far:.0%} of the target is farther from the samples than any distance that "
                f"could be tested, and the relation "
                "between predictors and label may differ there. Collect samples in the target, or cut it "
                "to the sampled region."
            ),
        )
    elif coverage.gap > _GAP and coverage.distances:
        cells, samples = map(evidence.length, coverage.distances)
        yield (
            _CAUTION,
            (
                f"{coverage.gap:.0%} of the target lies in gaps between the samples: a typical cell is "
                f"{cells} from one, while they are "
                f"{samples} from each other. The estimate allows for that, but samples in the gaps would "
                f"make it firmer (see suggest)."
            ),
        )
    if coverage.later > _GAP:
        yield (
            _CAUTION,
            (
                f"{coverage.later:.0%} of the target is further in time from the samples than could be "
                f"tested. Add samples nearer those dates."
            ),
        )


def _precision(evidence: Evidence) -> Iterator[Finding]:
    risk = evidence.risk
    error, top = (
        (1 - risk.estimate, 1 - risk.interval[0]) if evidence.accuracy else (risk.estimate, risk.interval[1])
    )
    if risk.ess < _FEW:
        yield (
            (_UNRELIABLE if risk.ess < _TOO_FEW else _CAUTION),
            (
                f"The effective sample size is only {risk.ess:.0f}, from {evidence.n_units:,} independent "
                f"samples. Add samples at new places."
            ),
        )
    elif top - error > _WIDE * abs(error) > 0:
        yield _CAUTION, "The interval is wide, so quote it with the estimate. More samples would narrow it."
    if evidence.lossless:
        yield (
            _CAUTION,
            "Every held-out loss is zero. Check that the label is not constant, and that no feature or "
            "prediction is a copy of it.",
        )
    if not risk.converged:
        yield (
            _CAUTION,
            "The solver did not converge, so the weights are approximate. Compare with another method.",
        )
    if evidence.failures:
        yield (
            _CAUTION,
            f"The model failed on {len(evidence.failures)} folds, which were left out "
            f"({evidence.failures[0]}). Check the model.",
        )
    if evidence.lost_classes:
        yield (
            _CAUTION,
            (
                f"Every sample of the class {', '.join(evidence.lost_classes[:8])} was left out, so errors "
                f"on that class are not counted. "
                "Add samples of it where the predictors have data."
            ),
        )
    if evidence.rare_classes:
        yield (
            _CAUTION,
            (
                f"The class {', '.join(evidence.rare_classes[:8])} is missing from the training rows of a "
                f"fold, so it counts as "
                "always wrong there. Add samples of it at other places, or merge it with another."
            ),
        )


def _decide(findings: list[Finding], otherwise: str) -> tuple[str, tuple[str, ...]]:
    findings.sort(key=lambda finding: -finding[0])
    return (
        (VERDICTS[findings[0][0]], tuple(text for _, text in findings))
        if findings
        else (VERDICTS[0], (otherwise,))
    )


def judge(evidence: Evidence) -> tuple[str, tuple[str, ...]]:
    fine = (
        f"The samples cover the target: {1 - evidence.outside_share:.0%} of it is inside the area of "
        f"applicability, "
        f"and the effective sample size is {evidence.risk.ess:,.0f}."
    )
    return _decide([*_reach(evidence), *_precision(evidence)], fine)


def judge_design(
    evidence: Evidence, design: Design, strata: Sequence[str], lost: int
) -> tuple[str, tuple[str, ...]]:
    """A probability sample speaks for its target by design, so distances do not matter."""
    findings = list(_precision(evidence))
    if lonely := [strata[position] for position in design.lonely()]:
        text = (
            f"The stratum {', '.join(lonely[:8])} has only one sample, so its variance is a guess. Add a "
            f"second, or merge it with another."
        )
        findings.append((_CAUTION, text))
    if lost > len(design.shares) / 10:
        findings.append(
            (
                _CAUTION,
                f"{lost:,} samples were left out, which biases the estimate unless they are missing at "
                f"random. Recover them.",
            )
        )
    return _decide(
        findings,
        f"This is a {design.kind} probability sample with an effective sample size of "
        f"{evidence.risk.ess:,.0f}.",
    )
