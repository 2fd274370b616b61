"""How QGIS presents the commands: a short dialog for each common job, and the rest in groups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

JOBS_GROUP = "1. Start here"
GROUPS = {
    "2. Samples to collect": ("sample", "suggest", "verify"),
    "3. Models and maps": ("assess", "predict", "compare", "select", "tune", "simulate", "applicability"),
    "4. Weights, folds and clustering": ("weights", "adapt", "folds", "lcf", "split"),
}


@dataclass(frozen=True, kw_only=True)
class Job:
    """Options are named by their flags. Any that is not named here is under Advanced."""

    title: str
    command: str
    guidance: tuple[str, ...]
    needs: tuple[str, ...]
    shows: tuple[str, ...]
    lacks: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)  # where the job has plainer words


_OF_A_MODEL = ("model", "case-weights", "max-refits", "no-parallel", "sample-predictors", "pca")
_ZONES = {"zones": "Zones, such as districts"}
_REPORT = "The log ends with the answer. The report opens from the Results Viewer."

JOBS = {
    "map": Job(
        title="Map from field samples",
        command="assess",
        guidance=(
            "Choose your plots, the column that you measured, and rasters that cover the whole area. You get "
            "a map, its error at each place, and its real error overall, which allows for clustered plots.",
            "With a unit per area, such as t/ha, you get totals too.",
            _REPORT,
        ),
        needs=("samples", "label", "predictors"),
        shows=("unit", "zones", "zone-name"),
        lacks=("target", "predicted", "map", "legend", "training"),
        labels={
            "samples": "Field samples",
            "label": "Column to map",
            "unit": "Its unit, such as t/ha",
            **_ZONES,
        },
    ),
    "check": Job(
        title="Check a finished map",
        command="assess",
        guidance=(
            "Choose the map, and reference points that did not help to make it. You get its accuracy or its "
            "error, with an interval.",
            "Points from Draw a probability sample carry their design. If yours were drawn elsewhere by "
            "stratum, say so under Strata: type <b>map</b> for the map's own classes. If the labels are "
            "names and the map has codes, give the legend.",
            _REPORT,
        ),
        needs=("map", "samples", "label"),
        shows=("legend", "strata", "simple-random", "unit"),
        lacks=("target", "predicted", *_OF_A_MODEL),
        labels={
            "map": "Finished map",
            "samples": "Reference points",
            "unit": "Unit of an amount, such as t/ha",
        },
    ),
    "totals": Job(
        title="Areas and totals",
        command="assess",
        guidance=(
            "Counting a map's cells gives a biased area. This corrects the map by reference points. You get "
            "each class's hectares, or an amount's mean and total, for the whole and for each zone.",
            "The firmest figures come from points that Draw a probability sample chose. An amount has a "
            "total only if its unit is per area.",
            _REPORT,
        ),
        needs=("map", "samples", "label"),
        shows=("zones", "zone-name", "legend", "strata", "simple-random", "unit"),
        lacks=("target", "predicted", *_OF_A_MODEL),
        labels={
            "map": "Map of classes or amounts",
            "samples": "Reference points",
            "unit": "Unit of an amount, such as t/ha",
            **_ZONES,
        },
    ),
    "change": Job(
        title="Change between two dates",
        command="change",
        guidance=(
            "Choose the two maps, and points that are labelled at both dates. To draw those, use Draw a "
            "probability sample with the second date, a focus and a buffer.",
            "You get the map of change, and each class's gain and loss in hectares. With emission factors "
            "you get the tonnes too.",
            _REPORT,
        ),
        needs=("before", "after", "samples", "labels"),
        shows=("legend", "factors", "unit", "zones", "zone-name"),
        labels={"samples": "Reference points", **_ZONES},
    ),
    "species": Job(
        title="Species range",
        command="species",
        guidance=(
            "Choose the records and the predictor rasters. Add a target group if you can: without one, the "
            "map may show where people go, and not where the species lives.",
            "You get relative suitability and the range. That is suitable ground, and not occupied ground.",
            _REPORT,
        ),
        needs=("records",),
        shows=("predictors", "target-group", "species", "scenario"),
    ),
}
