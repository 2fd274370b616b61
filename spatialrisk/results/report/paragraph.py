"""How an assessment was made, for the methods section of a paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spatialrisk.registry import MODELS
from spatialrisk.results.record import Record
from spatialrisk.results.report import tuning
from spatialrisk.results.report.lead import leads
from spatialrisk.results.report.words import (
    headline,
    method_title,
    metric_name,
    model_and_settings,
    shows_applicability,
)
from spatialrisk.totals.table import DESIGN
from spatialrisk.validation.plan import LATER

_REFERENCES = {
    "Breiman 1996": ("Breiman, L. (1996). Stacked regressions. Machine Learning 24, 49–64."),
    "Huang et al. 2007": (
        "Huang, J., Smola, A. J., Gretton, A., Borgwardt, K. M. and Schölkopf, B. (2007). Correcting "
        "sample selection bias by unlabeled data. Advances in Neural Information Processing Systems 19."
    ),
    "Meyer and Pebesma 2021": (
        "Meyer, H. and Pebesma, E. (2021). Predicting into unknown space? Estimating the area of "
        "applicability of spatial prediction models. Methods in Ecology and Evolution 12, 1620–1633."
    ),
    "Olofsson et al. 2014": (
        "Olofsson, P. et al. (2014). Good practices for estimating area and assessing accuracy of land "
        "change. Remote Sensing of Environment 148, 42–57."
    ),
    "Särndal et al. 1992": (
        "Särndal, C.-E., Swensson, B. and Wretman, J. (1992). Model Assisted Survey Sampling. Springer."
    ),
    "Serov et al. 2026": (
        "Serov, Koldasbayeva and Zaytsev (2026). Kernel mean matching enhances risk estimation under "
        "spatial distribution shifts. Scientific Reports. doi:10.1038/s41598-026-36740-7."
    ),
    "Stehman 2014": (
        "Stehman, S. V. (2014). Estimating area and map accuracy for stratified random sampling when the "
        "strata are different from the map classes. International Journal of Remote Sensing 35, 4923–4939."
    ),
    "Wadoux and Heuvelink 2023": (
        "Wadoux, A. M. J.-C. and Heuvelink, G. B. M. (2023). Uncertainty of spatial averages and totals of "
        "natural resource maps. Methods in Ecology and Evolution 14, 1320–1332."
    ),
}


def references(paragraph: str) -> list[str]:
    """The references that the `paragraph` cites."""
    return [reference for citation, reference in _REFERENCES.items() if citation in paragraph]


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _folds(scales: Sequence[str]) -> Iterator[str]:
    yield "random folds"
    for kind, where in (("spatial", "on the ground"), ("feature", "in predictor space")):
        if counts := sorted((scale.split()[1] for scale in scales if scale.startswith(kind)), key=int):
            yield f"folds made of {_listed(counts)} clusters {where}"
    if any(scale.startswith(LATER) for scale in scales):
        yield "folds that test on later dates than they train on"


def _losses(record: Record) -> Iterator[str]:
    facts = record.facts
    model = record.options["model"]
    if facts.refits:
        title = model_and_settings(record) or (MODELS[model].title if model in MODELS else model)
        yield (
            f"The model ({title}) was fitted on all samples, and refitted "
            f"{facts.refits - 1} times for held-out errors, with {'; '.join(_folds(facts.scales))}."
        )
        names = list(facts.features or facts.importance)  # format 1 has only the second
        yield f"Its {'predictor was' if len(names) == 1 else 'predictors were'} {_listed(names)}."
    elif record.options["training"] is None:
        yield "The errors came from predictions that we assumed to be independent of these samples."
    else:
        yield "The errors came from existing predictions, at samples away from their training locations."
    if facts.n_units < record.n_samples:
        yield f"Samples that shared a place, polygon or group made one unit, of {facts.n_units:,} in all."


def _estimator(record: Record) -> Iterator[str]:
    drawn = "" if len(record.cells) >= record.facts.target_size else "randomly drawn "
    cells = f"{len(record.cells):,} {drawn}target cells"
    method = record.facts.first_method or record.method
    if method == "design":
        yield (
            f"As the samples were a {record.facts.design} probability sample, we used design-based "
            "estimators (Olofsson et al. 2014; Stehman 2014)."
        )
        return
    if method == "auto":
        yield (
            f"We described each error, and each of {cells}, by its distance from the samples and by what "
            "simple models of the label say there. We regressed the errors on those descriptors, "
            "and corrected the regression's mean over the target with weights from kernel mean matching "
            "(Huang et al. 2007; Serov et al. 2026). The interval allows for sampling noise, spatial "
            "dependence and extrapolation."
        )
    else:
        averaged = (
            "with equal weights"
            if method == "nw"
            else f"with weights toward {cells} ({method_title(method, record)})"
        )
        yield f"We averaged the errors {averaged}. The interval allows for sampling noise only."
    yield "The estimate assumes that predictors and label are related in the target as at the samples."


def _each_cell(record: Record) -> Iterator[str]:
    if record.facts.median_width is not None:
        yield (
            "Each cell's interval came from quantile regressions of the held-out residuals, scaled by their "
            "expected error and weighted toward the target."
        )
    if record.facts.mean_plausible is not None:
        yield (
            "Class probabilities were calibrated on the held-out predictions, and a class was plausible "
            "above a threshold that was set to cover the true class at the stated level."
        )


def _check(record: Record) -> Iterator[str]:
    facts = record.facts
    if facts.n_checked:
        outcome = (
            "contradicted that estimate, and replaced it"
            if facts.contradicted
            else ("was joined with that estimate by their precisions")
        )
        yield (
            f"A probability sample of {facts.n_checked:,} new labels gave a design-based figure, which "
            f"{outcome}."
        )


def _totals(record: Record) -> Iterator[str]:
    bases = set() if record.totals is None else set(record.totals["basis"])
    if DESIGN in bases:
        yield (
            "Design-based means and areas came from a regression estimator, with any map as the auxiliary "
            "variable (Särndal et al. 1992)."
        )
    if bases - {DESIGN}:
        yield (
            "Model-based means and areas corrected the map by a model of its held-out errors, and their "
            "intervals allow for spatially correlated errors (Wadoux and Heuvelink 2023)."
        )


def _change(record: Record) -> Iterator[str]:
    if record.facts.is_change:
        kind = "transitions" if record.facts.class_names else "differences"
        yield f"That map held the {kind} between two dates, and the samples were labelled at both."
    if record.emissions is not None:
        yield (
            "Emissions were each transition's area times its factor. Their interval joined the errors of the "
            "areas and of the factors, which we took to be independent of each other."
        )


def methods_paragraph(record: Record) -> str:
    facts = record.facts
    opening = (
        f"We estimated the {metric_name(record.metric)} of the map over its whole target from "
        f"{record.n_samples:,} labelled samples, with spatialrisk {record.spatialrisk_version} "
        f"(seed {record.seed})."
    )
    closing = f"The effective sample size was {facts.ess:,.0f}"
    if facts.outside_share is not None and shows_applicability(record):
        closing += (
            f", and {facts.outside_share:.0%} of the target lay outside the area of applicability "
            "(Meyer and Pebesma 2021)"
        )
    steps = [
        *_change(record),
        *tuning.method(record),
        *_losses(record),
        *_estimator(record),
        *_check(record),
        *_each_cell(record),
        *_totals(record),
    ]
    verdict = (
        f"By the software's checks, the verdict on this estimate (not on the map) was: {record.verdict}."
    )
    if record.facts.is_change:
        steps += [lead.sentence() for lead in leads(record)[:1]]
    return " ".join([opening, *steps, headline(record), f"{closing}.", verdict])
