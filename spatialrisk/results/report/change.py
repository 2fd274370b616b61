"""Change between two dates, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from spatialrisk.registry import WHOLE
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import Section, figure, ranged, titled, total_unit, unit_of
from spatialrisk.wording import readable, with_interval

_TOTAL = ["total", "total_low", "total_high"]
_MEAN = ["mean", "low", "high"]


def greatest_loss(change: pd.DataFrame) -> pd.Series:
    """The row of the class that lost most over the whole target."""
    losses = change[(change["zone"] == WHOLE) & (change["figure"] == "loss")]
    return losses.sort_values(["mean", "mapped"], kind="stable").iloc[-1]


def _extent(row: pd.Series, level: float | None = None) -> str:
    if "total" in row:
        return with_interval(row[_TOTAL], "ha", level)
    return with_interval(100 * row[_MEAN], "% of the target", level)


def answers(record: Record) -> list[str]:
    """The first is the one that `change_verdict` judges."""
    assert record.change is not None and record.totals is not None
    if not record.facts.class_names:
        whole = record.totals.iloc[0]
        lines = [f"The mean changed by {with_interval(whole[_MEAN], unit_of(record), record.level)}."]
        if "total" in whole:
            lines.insert(
                0, f"The total changed by {with_interval(whole[_TOTAL], total_unit(record), record.level)}."
            )
        return lines
    loss = greatest_loss(record.change)
    net = record.change.loc[loss.name + 1]
    lines = [
        f"The class {loss['class']!r} lost {_extent(loss, record.level)}. Its net change is {_extent(net)}."
    ]
    if record.emissions is not None:
        whole = record.emissions.iloc[0]
        half_width = whole["half_width_percent"]
        relative = "" if pd.isna(half_width) else f" That is ± {readable(half_width, 2)}%."
        lines.insert(
            0, f"The emissions are {with_interval(whole[_TOTAL], whole['unit'], record.level)}.{relative}"
        )
    return lines


def _emissions(record: Record) -> Iterator[Section]:
    if record.emissions is None or record.factors is None:
        return
    rows = record.emissions.set_index("zone")
    unit = rows["unit"].iloc[0]
    shown = {
        titled("emissions", unit): [ranged(*row) for row in rows[_TOTAL].to_numpy()],
        "half-width": [figure(each / 100, "accuracy") for each in rows["half_width_percent"]],
        "variance from the areas": [figure(each, "accuracy") for each in rows["variance_from_areas"]],
        "from the factors": [figure(each, "accuracy") for each in rows["variance_from_factors"]],
        "verdict": rows["verdict"],
    }
    text = f"Each area times its factor, with {record.level * 100:g}% intervals that allow for both."
    yield Section("Emissions", text, pd.DataFrame(shown, rows.index).rename_axis(None))
    parts = record.factors[record.factors["zone"] == WHOLE].set_index("transition")
    shown = {
        "area (ha)": parts["area_ha"].map(readable, digits=3),
        "factor": parts["factor"].map(readable),
        "its standard error": parts["factor_se"].map(readable, digits=2),
        titled("emissions", unit): parts["total"].map(readable, digits=3),
        "the factor's share of the variance": parts["variance_share"].map(figure, metric="accuracy"),
    }
    yield Section(
        "The factors", "The parts of the whole target's emissions.", pd.DataFrame(shown).rename_axis(None)
    )


def _classes(record: Record, change: pd.DataFrame) -> Section:
    has_hectares = "total" in change
    ends = change[_TOTAL if has_hectares else _MEAN].to_numpy()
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
