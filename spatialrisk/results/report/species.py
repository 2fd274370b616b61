"""Maps of species, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd
from markupsafe import Markup

from spatialrisk.colours import BLUE
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.maps import thumbnail
from spatialrisk.registry import THRESHOLDS
from spatialrisk.results.report.notebook import render
from spatialrisk.results.report.pictures import shading, svg_maps
from spatialrisk.results.report.pictures.shading import Key, Ramp
from spatialrisk.results.report.summary import as_text, bullets
from spatialrisk.results.report.words import Section
from spatialrisk.species.records import EFFORT, TARGET_GROUP
from spatialrisk.wording import readable

if TYPE_CHECKING:
    from spatialrisk.results.species import SpeciesMap

SUITABILITY = Ramp(shading.PROBABILITY.stops, 0, 1, "relative suitability")
RANGE = {"unsuitable": "#e8e8e8", "suitable": BLUE}
NOT_OCCUPIED = (
    "This is suitable ground, and not occupied ground. Records of presence alone cannot show how common a "
    "species is, or a map's accuracy; a survey of presence and absence can (see verify)."
)
UNTESTED = (
    "Much of the scenario is unlike any ground where people looked, so its range is a guess. Check that its "
    "predictors have the same units as today's."
)
_BACKGROUNDS = {
    TARGET_GROUP: "the sites of its target group (Phillips et al. 2009)",
    EFFORT: "random cells, weighted by the raster of effort",
    None: "random cells, with no correction for where people looked",
}


def ground(row: Mapping[str, float]) -> str:
    """A row's hectares or share, with its interval."""
    if "area_ha" in row:
        value, low, high = (readable(row[f"area_ha{end}"], 3) for end in ("", "_low", "_high"))
        return f"{value} ha ({low} to {high})"
    return f"{row['share']:.1%} of the target ({row['share_low']:.1%} to {row['share_high']:.1%})"


def answers(found: SpeciesMap) -> list[str]:
    low, high = found.interval
    return [
        f"Suitable ground: {ground(found.thresholds.loc[found.rule])}.",
        f"An independent survey would find an AUC of about {found.estimate:.2f} ({found.level * 100:g}% "
        f"interval: {low:.2f} to {high:.2f}).",
    ]


def _scores(found: SpeciesMap) -> Section:
    corrected = ""
    if found.correction:
        corrected = f" Against where people looked, the same records give {found.held_out_auc:.2f}."
    boyce = "" if np.isnan(found.boyce) else f" Their Boyce index is {found.boyce:.2f}, where 1 is best."
    return Section(
        "How good the map is",
        "The AUC is the chance that the map ranks a place with the species above one without it; 0.5 is "
        f"guessing. The usual cross-validation, of held-out records against random cells, would claim "
        f"{found.naive:.2f}.{corrected}{boyce}",
    )


def _range(found: SpeciesMap) -> Section:
    rows = {
        f"{rule} (mapped)" if rule == found.rule else rule: {
            "threshold": f"{row['threshold']:.3f}",
            "records omitted": f"{row['omission']:.0%}",
            "suitable ground": ground(row),
        }
        for rule, row in found.thresholds.iterrows()
    }
    rules = "; ".join(f"{name}, {meaning}" for name, meaning in THRESHOLDS.items())
    text = f"The range is the ground at or above a threshold. The rules are: {rules}. {NOT_OCCUPIED}"
    return Section("The range", text, pd.DataFrame(rows).T)


def is_untested(change: pd.DataFrame) -> bool:
    """Whether a scenario takes most of the range, old and new, outside the area of applicability."""
    return bool(change["outside_share"] @ change["share"] > change["share"].sum() / 2)


def change_section(change: pd.DataFrame) -> Section:
    rows = {
        name: {
            "suitable ground": ground(row),
            "outside the area of applicability": f"{row['outside_share']:.0%}",
        }
        for name, row in change.iterrows()
    }
    text = (
        "The scenario's range, beside today's. It assumes that the species keeps its needs, and says nothing "
        "of whether it can get there. Outside the area of applicability the model has seen no such "
        "conditions."
    )
    if is_untested(change):
        text = f"{UNTESTED} {text}"
    return Section("Change in the range", text, pd.DataFrame(rows).T)


def records_section(left_out: pd.DataFrame, used: str) -> Section:
    if left_out.empty:
        return Section("The records", f"{used} None was left out.")
    table = left_out.pivot(index="cause", columns="source", values="records").fillna(0).map("{:,.0f}".format)
    return Section("The records", f"{used} These were left out:", table.rename_axis(index=None, columns=None))


def sections(found: SpeciesMap, change: pd.DataFrame | None = None) -> Iterator[Section]:
    yield _scores(found)
    yield _range(found)
    if change is not None:
        yield change_section(change)
    used = (
        f"{found.n_presences:,} cells have a record of the species. They were set against "
        f"{_BACKGROUNDS[found.correction]}. The model is {found.model}."
    )
    yield records_section(found.left_out, used)


def summary(found: SpeciesMap) -> str:
    parts = [
        "\n".join([*filter(None, [found.species]), *(fill(line, 100) for line in answers(found))]),
        f"Verdict on that estimate: {found.verdict}\n{bullets(found.reasons)}",
        *map(as_text, sections(found)),
        bullets(found.notes),
    ]
    return "\n\n".join(filter(None, parts))


def drawn_map(
    folder: Path, cells: gpd.GeoDataFrame, name: str, key: Key, points: gpd.GeoDataFrame | None = None
) -> Markup | None:
    """The map `name` from its raster in `folder`, or else from the `cells`."""
    if cells.geometry.isna().any():
        return None
    path = folder / f"{name}.tif"
    raster = thumbnail(path, coordinates(cells)) if path.exists() else None
    return svg_maps.plain_map(cells, raster, name, key, points) if raster or name in cells else None


def write_page(folder: Path, maps: Mapping[str, Markup | None], **parts: Any) -> None:
    drawn = {caption: drawing for caption, drawing in maps.items() if drawing}
    (folder / "report.html").write_text(render("species.html", None, maps=drawn, **parts), encoding="utf-8")
