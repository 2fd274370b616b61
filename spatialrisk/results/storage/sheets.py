"""A record's tables for a spreadsheet: each as CSV, and all in one workbook."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from spatialrisk.io.output.layers import write_table
from spatialrisk.results.json_types import plain
from spatialrisk.results.record import Record, zone_figures
from spatialrisk.results.report import words
from spatialrisk.results.report.tables import count_table

WORKBOOK = "tables.xlsx"
_TOTALS = "totals.csv"
_MOST_ROWS = 1_048_575  # of a sheet, below its header
_WIDTHS = (10, 60)


def _summary(record: Record) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = [(words.metric_name(record.metric), record.estimate, *record.interval)]
    if record.metric != "accuracy" and (accuracy := words.overall_accuracy(record)):
        rows.append(("overall accuracy", *accuracy))
    for name, value, ends in (
        ("bias", record.bias, record.bias_interval),
        ("R²", record.r2, record.r2_interval),
    ):
        if value is not None:
            rows.append((name, value, *(ends or (None, None))))
    table = pd.DataFrame(rows, columns=["figure", "estimate", "low", "high"])
    if unit := words.unit_of(record):
        units = {words.metric_name(record.metric): words.unit_of(record, record.metric), "bias": unit}
        table["unit"] = table["figure"].map(units)
    table = table.assign(level=record.level, n_samples=record.n_samples, verdict_on_estimate=record.verdict)
    return table.assign(verdict_on_totals=record.totals_verdict) if record.totals_verdict else table


def _labelled(table: pd.DataFrame | None, corner: str) -> pd.DataFrame | None:
    return None if table is None else table.rename_axis(corner).reset_index(allow_duplicates=True)


def _totals(record: Record) -> pd.DataFrame | None:
    totals = record.totals
    if totals is None or not words.unit_of(record):
        return totals
    totals = totals.assign(unit=words.unit_of(record))
    return totals.assign(total_unit=words.total_unit(record)) if "total" in totals else totals


def _areas(record: Record) -> pd.DataFrame | None:
    """The totals of classes, as a client expects them."""
    totals = record.totals
    if totals is None or record.classes is None or "total" not in totals:
        return None
    names = {
        "total": "adjusted_ha",
        "total_se": "adjusted_ha_se",
        "total_low": "adjusted_ha_low",
        "total_high": "adjusted_ha_high",
    }
    mapped = totals[["zone", "class"]].assign(mapped_ha=totals["mapped"] * totals["area_ha"])
    return mapped.join(totals.filter([*names, "verdict"]).rename(columns=names))


def _accuracies(record: Record) -> pd.DataFrame | None:
    """Areas stand once, in the totals, which make the better use of the map."""
    if record.classes is None or record.totals is None:
        return record.classes
    return record.classes[[name for name in record.classes if not name.startswith("area_")]]


def _zone_errors(record: Record) -> pd.DataFrame | None:
    """The zones' errors under the metric's name, so that nobody reads an error as a zone's mean."""
    if record.zones is None:
        return None
    names = {"estimate": record.metric, "low": f"{record.metric}_low", "high": f"{record.metric}_high"}
    return zone_figures(record.zones).rename(columns=names)


def _importance(record: Record) -> pd.DataFrame | None:
    if record.importance is not None:
        return record.importance.set_axis(["share"], axis="columns").reset_index()
    search = record.facts.tuning
    return search and pd.DataFrame(search.importance.items(), columns=["predictor", "share"])


def sheets(record: Record) -> dict[str, pd.DataFrame]:
    """The tables that the record has, unrounded."""
    methods = record.table[["estimate", "low", "high", "ess"]].rename(columns={"ess": "effective_n"})
    search = record.facts.tuning
    found = {
        "summary": _summary(record),
        "emissions": record.emissions,
        "factors": record.factors,
        "change": record.change,
        "areas": _areas(record),
        "totals": _totals(record),
        "classes": _labelled(_accuracies(record), "class"),
        "confusion": _labelled(record.confusion, "mapped as"),
        "counts": _labelled(count_table(record), "mapped as"),
        "strata": record.strata,
        "correlogram": record.correlogram,
        "variances": record.variances,
        "zones": _zone_errors(record),
        "methods": _labelled(methods.rename(index=lambda name: words.method_title(name, record)), "method"),
        "candidates": search and pd.DataFrame(search.candidates),
        "importance": _importance(record),
        "curves": record.curves,
        "inputs": record.inputs,
    }
    return {name: table for name, table in found.items() if table is not None}


def _write_workbook(tables: dict[str, pd.DataFrame], path: Path) -> None:
    from openpyxl import Workbook  # slow to load
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.active)
    for name, table in tables.items():
        sheet = book.create_sheet(name)
        for row in plain([list(table), *table.head(_MOST_ROWS).astype(object).to_numpy()]):
            sheet.append(
                [ILLEGAL_CHARACTERS_RE.sub(" ", cell) if isinstance(cell, str) else cell for cell in row]
            )
        for column in sheet.columns:
            texts = [cell for cell in column if isinstance(cell.value, str)]
            for cell in texts:
                cell.data_type = "s"  # a name that starts with = is still a name
            longest = max((len(cell.value) for cell in texts), default=0)
            sheet.column_dimensions[column[0].column_letter].width = min(
                max(longest + 2, _WIDTHS[0]), _WIDTHS[1]
            )
            column[0].font = Font(bold=True)
        sheet.freeze_panes = "A2"
    book.save(path)


def write_sheets(record: Record, folder: Path) -> list[str]:
    """The names of the files."""
    tables = sheets(record)
    files = {name: _TOTALS if name == "totals" else f"tables/{name}.csv" for name in tables}
    for name, table in tables.items():
        write_table(table, folder / files[name])
    _write_workbook(tables, folder / WORKBOOK)
    return [*files.values(), WORKBOOK]
