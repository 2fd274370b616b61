"""Change between two dates, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from spatialrisk.registry import WHOLE
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import Section, ranged, titled
from spatialrisk.wording import readable

TOTAL = ["total", "total_low", "total_high"]
MEAN = ["mean", "low", "high"]


def greatest_loss(change: pd.DataFrame) -> pd.Series:
    """The row of the class that surely lost most over the whole target."""
    losses = change[(change["zone"] == WHOLE) & (change["figure"] == "loss")]
    return losses.sort_values(["low", "mean", "mapped"], kind="stable").iloc[-1]


def _percent(share: float) -> str:
    return "-" if pd.isna(share) else f"{share:,.0%}"


def _emissions(record: Record) -> Iterator[Section]:
    if record.emissions is None or record.factors is None:
        return
    rows = record.emissions.set_index("zone")
    unit = rows["unit"].iloc[0]
    shown = {
        titled("emissions", unit): [ranged(*row) for row in rows[TOTAL].to_numpy()],
        "half-width": [_percent(each / 100) for each in rows["half_width_percent"]],
        "variance from the areas": [_percent(each) for each in rows["variance_from_areas"]],
        "from the factors": [_percent(each) for each in rows["variance_from_factors"]],
        "verdict": rows["verdict"],
    }
    text = (
        f"The emissions are each transition's area times its factor. Their {record.level * 100:g}% intervals "
        "allow for the errors of both. The two shares say where the uncertainty comes from."
    )
    yield Section("Emissions", text, pd.DataFrame(shown, rows.index).rename_axis(None))
    parts = record.factors[record.factors["zone"] == WHOLE].set_index("transition")
    shown = {
        "area (ha)": parts["area_ha"].map(readable, digits=3),
        "factor": parts["factor"].map(readable),
        "its standard error": parts["factor_se"].map(readable, digits=2),
        titled("emissions", unit): parts["total"].map(readable, digits=3),
        "the factor's share of the variance": parts["variance_share"].map(_percent),
    }
    yield Section(
        "The factors", "The parts of the whole target's emissions.", pd.DataFrame(shown).rename_axis(None)
    )


def _classes(record: Record, change: pd.DataFrame) -> Section:
    has_hectares = "total" in change
    ends = change[TOTAL if has_hectares else MEAN].to_numpy()
    names = change["class"] if record.zones is None else change["zone"] + ": " + change["class"]
    cells = [ranged(*row, metric="" if has_hectares else "accuracy") for row in ends]
    columns = [titled(name, "ha" if has_hectares else "") for name in ("gain", "loss", "net change")]
    table = pd.DataFrame({title: cells[at::3] for at, title in enumerate(columns)}, list(names[::3]))
    text = f"Each class's change, corrected for the maps' errors, with {record.level * 100:g}% intervals."
    return Section("Gain and loss", text, table)


def sections(record: Record) -> Iterator[Section]:
    if record.change is None:
        return
    yield from _emissions(record)
    if record.facts.class_names:
        yield _classes(record, record.change)
        return
    shares = record.change.set_index("zone").rename_axis(None).map("{:.0%}".format)
    text = (
        f"The share of the ground where a cell's own {record.level * 100:g}% interval lies wholly above 0, "
        "or wholly below. The map named direction shows where. Elsewhere a change may be real, but the maps' "
        "errors could explain it."
    )
    yield Section("Where the change is clear", text, shares.set_axis(["rise", "fall"], axis="columns"))
