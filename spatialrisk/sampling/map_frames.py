"""The strata of a map, or of the change between two, as a frame to draw from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE
from spatialrisk.geo.grid import overlap
from spatialrisk.io.stacks.stack import Band, Stack
from spatialrisk.models.encoding import level_name
from spatialrisk.progress import Progress
from spatialrisk.registry import MOST_CLASSES
from spatialrisk.sampling.allocation import Strata, expected_shares
from spatialrisk.sampling.frames import CANDIDATES, ONE_STRATUM, SamplingFrame, expected_accuracies
from spatialrisk.scans.census import Bands, Census, take_census
from spatialrisk.scans.dates import ARROW, DATES, Dates, matching
from spatialrisk.scans.strata import StratifiedMap
from spatialrisk.scans.targets import CELLS
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.study.legends.several import check_codes_agree, legend_of_each
from spatialrisk.wording import listed

CLASSES = "classes"
BUFFER = "buffer"
_MOST_GUESSED_CLASSES = 50
_VALUE_STRATA = 5
_POINTS_PER_STRATUM = 10
_WIDEST_BUFFER = 100
_SPARE = 1 / 6  # of a sample with a focus, for the other strata's minimum


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    """What the user said of the strata."""

    strata: int | str | None
    accuracy: Any
    legend: Any
    focus: Any
    buffer: int | None
    encoding: str | None
    n: int | None

    def __post_init__(self) -> None:
        if self.focus is not None and self.strata not in (None, CLASSES):
            raise InputError("focus= needs the map's classes as the strata; leave out strata=.")
        if self.buffer is None:
            return
        if self.focus is None:
            raise InputError("buffer= lies around a class or a transition; name that with focus=.")
        if not (isinstance(self.buffer, int | np.integer) and 0 <= self.buffer <= _WIDEST_BUFFER):
            raise InputError(
                f"buffer= is a whole number of cells up to {_WIDEST_BUFFER}, such as 2, not {self.buffer!r}."
            )


def read_strata(strata: int | str | None) -> int | str | None:
    if strata is None:
        return None
    if str(strata).lower() == CLASSES:
        return CLASSES
    if str(strata).lower() == "none":
        return 1
    if not (str(strata).isdigit() and 1 <= int(strata) <= MOST_CLASSES):
        raise InputError(f"strata= is classes, none, or a number of strata by value, not {strata!r}.")
    return int(strata)


def _holds_classes(band: Band, census: Census, options: MapOptions) -> bool:
    """A wrong guess costs precision and no more, since any strata make a probability sample."""
    values = census.distinct
    strata = options.strata if options.focus is None else CLASSES
    is_thematic = band.thematic or options.legend is not None
    if strata == CLASSES and len(values) > MOST_CLASSES:
        raise InputError(
            f"The map has over {MOST_CLASSES:,} distinct values, too many for classes; give strata= a "
            "number, and no focus=."
        )
    if strata not in (None, 1):
        return strata == CLASSES
    few = len(values) <= (MOST_CLASSES if is_thematic else _MOST_GUESSED_CLASSES)
    return few and (is_thematic or bool((values % 1 == 0).all()))


def _class_names(band: Band, codes: np.ndarray, legend: Any, encoding: str | None) -> dict[float, str]:
    if legend is None:
        return {code: band.classes.get(code) or level_name(code) for code in codes}
    names = read_pairs(legend, "legend", keys=codes, encoding=encoding)
    if lacking := [level_name(code) for code in codes if level_name(code) not in names]:
        raise InputError(
            f"legend= has no name for the map's value {', '.join(lacking[:8])}; add it, or declare it with "
            "nodata=."
        )
    return {code: level_name(names[level_name(code)]) for code in codes}


def _value_edges(values: np.ndarray, count: int) -> np.ndarray:
    """The edges of strata with about equal areas. Each edge is a value of the map, so that none is empty."""
    edges = np.quantile(values, np.arange(1, count) / count, method="higher")
    above = values[values > values.min()]  # a pile of zeros is a stratum of its own
    return np.unique(edges.clip(min=above.min())) if len(above) else np.empty(0)


def map_of_change(
    dates: Dates, area: shapely.Geometry | None, options: MapOptions, *, seed: int, progress: Progress
) -> Dates:
    """The `dates`, with their classes if they hold any."""
    sides = list(zip(dates.stack.bands, dates.censuses(area, seed, progress), strict=True))
    if not all(_holds_classes(band, census, options) for band, census in sides):
        if options.legend is not None:
            raise InputError("legend= is for maps of classes; leave it out, or set strata= to classes.")
        return dates
    legends = legend_of_each(options.legend, DATES)
    names = [
        _class_names(band, np.sort(census.distinct), legend, options.encoding)
        for (band, census), legend in zip(sides, legends, strict=True)
    ]
    if legends[0] is legends[1]:
        check_codes_agree({band.name: band for band, _ in sides}, names)
    return dates.with_classes(names)


def _focus_codes(focus: Any, class_names: dict[float, str]) -> list[float]:
    wanted = focus if isinstance(focus, tuple) else level_name(focus)
    names = matching(wanted, list(class_names.values()))
    codes = [code for code, name in class_names.items() if name in names]
    codes = codes or [
        code for code in class_names if level_name(code) == wanted and ARROW not in class_names[code]
    ]
    if not codes:
        raise InputError(
            f"No cell is mapped as {focus!r}, so focus= has nothing to aim at. Choose from "
            f"{listed(map(repr, dict.fromkeys(class_names.values())), 20)}, or leave it out."
        )
    return codes


def _likely_codes(focus: list[float], class_names: dict[float, str]) -> list[float]:
    """Where the focus is mostly missed: in any other class, or in transitions from the same first one."""
    firsts = {class_names[code].split(ARROW)[0] for code in focus}
    others = {code: name for code, name in class_names.items() if code not in focus}
    return [code for code, name in others.items() if name.split(ARROW)[0] in firsts] or list(others)


def _class_strata(class_names: dict[float, str]) -> list[str]:
    """A legend may join several codes, which are still drawn apart."""
    names = list(class_names.values())
    return [
        f"{name} ({level_name(code)})" if names.count(name) > 1 or name == BUFFER else name
        for code, name in class_names.items()
    ]


def _of_amounts(values: np.ndarray, count: int, options: MapOptions) -> dict[str, Any]:
    """What to expect of a sample in so many strata, by the names of the frame's fields."""
    if options.accuracy is not None or options.legend is not None:
        option = "legend=" if options.accuracy is None else "accuracy="
        raise InputError(f"{option} is for a map of classes; leave it out, or set strata= to classes.")
    about_zero = values.min() < 0 < values.max() and abs(values.mean()) < values.std()
    return {
        "deviations": np.full(count, 1 if about_zero else values.std() / (abs(values.mean()) or 1)),
        "figure": "mean",
        "relative_to": "the map's standard deviation" if about_zero else "it",
        "assumption": "if the map's errors vary as much as its values do",
    }


def _of_classes(class_names: dict[float, str], options: MapOptions) -> dict[str, Any]:
    keys = [(level_name(code), name) for code, name in class_names.items()]
    keys = [(ONE_STRATUM, ONE_STRATUM)] if options.strata == 1 else keys
    right, assumption = expected_accuracies(options.accuracy, keys, options.encoding)
    deviations = np.sqrt(right * (1 - right))
    return {
        "deviations": deviations,
        "figure": "overall accuracy",
        "relative_to": None,
        "assumption": assumption,
    }


def _of_focus(
    focus: dict[float, str], likely: list[float], codes: np.ndarray, shares: np.ndarray, options: MapOptions
) -> dict[str, Any]:
    """`codes` holds each stratum's, and NaN for a buffer."""
    keys = [(level_name(code), name) for code, name in focus.items()]
    right = np.zeros(len(shares))
    right[np.isin(codes, list(focus))] = expected_accuracies(options.accuracy, keys, options.encoding)[0]
    is_likely = np.isin(codes, likely) | np.isnan(codes)
    expected = expected_shares(shares, right, is_likely=is_likely, has_buffer=bool(np.isnan(codes[-1])))
    mapped = shares @ (right > 0)
    return {
        "deviations": np.sqrt(expected * (1 - expected)) / mapped,
        "figure": f"area of {listed(dict.fromkeys(focus.values()))}",
        "relative_to": "it",
        "assumption": f"if {shares @ right / mapped:.0%} of its mapped area is right, and the map "
        "misses as much as it adds",
    }


def frame_of_map(
    source: Stack | Dates,
    area: shapely.Geometry | None,
    options: MapOptions,
    *,
    seed: int,
    progress: Progress,
) -> SamplingFrame:
    stack = source.as_map() if isinstance(source, Dates) else source
    band = stack.bands[0]
    census = take_census(
        stack, area, CELLS, seed, partial(progress, "Reading the map"), Bands(listed=band.name)
    )
    values = census.values[band.name].to_numpy()
    codes = np.sort(census.distinct)
    if isinstance(source, Dates):
        source.check_changed(codes)
        options = replace(options, legend=None)
    is_classes = bool(source.classes) if isinstance(source, Dates) else _holds_classes(band, census, options)
    class_names = _class_names(band, codes, options.legend, options.encoding) if is_classes else {}
    if options.strata == 1:
        edges = np.empty(0)
        names = [ONE_STRATUM]
    elif is_classes:
        edges = codes[1:]
        names = _class_strata(class_names)
    else:
        usual = np.clip(options.n // _POINTS_PER_STRATUM, 1, _VALUE_STRATA) if options.n else _VALUE_STRATA
        edges = _value_edges(values, int(options.strata or usual))
        names = [str(number) for number in range(1, len(edges) + 2)]

    progress("Counting the strata", 0)
    focus = [] if options.focus is None else _focus_codes(options.focus, class_names)
    likely = _likely_codes(focus, class_names)
    stratified = StratifiedMap(stack, area, edges, focus=focus, buffer=options.buffer or 0, likely=likely)
    cells, areas = stratified.count()
    kept = np.flatnonzero(cells)  # a buffer may take all of a class
    shares = areas[kept] / areas.sum()
    if focus:
        in_focus = {code: class_names[code] for code in focus}
        expected = _of_focus(in_focus, likely, np.append(codes, np.nan)[kept], shares, options)
    else:
        expected = (
            _of_classes(class_names, options) if is_classes else _of_amounts(values, len(kept), options)
        )

    def candidates(sizes: np.ndarray) -> pd.DataFrame:
        progress("Drawing the sample", 0)
        found = stratified.candidates(CANDIDATES * np.bincount(kept, sizes, len(cells)), cells, seed)
        mapped = found["mapped"]
        if band.classes or options.legend is not None:
            mapped = mapped.map(class_names) if is_classes else mapped
        elif is_classes:
            mapped = pd.to_numeric(mapped, downcast="integer")
        return found.assign(
            stratum=np.searchsorted(kept, found["stratum"]),
            size=found["area"].clip(1e-9 * found["area"].max()),
            mapped=mapped,
        )

    strata = Strata(shares=shares, deviations=expected.pop("deviations"), cells=cells[kept])
    outline = stack.grid.outline()
    return SamplingFrame(
        kind="stratified by " + ("class" if is_classes else "value") if len(kept) > 1 else "unstratified",
        names=[[*names, BUFFER][position] for position in kept],
        strata=replace(strata, spare=_SPARE) if focus else strata,
        weight=census.cells,
        candidates=candidates,
        crs=stack.grid.crs,
        hectares=areas.sum() / HECTARE if stack.grid.crs else None,
        cover=1 if area is None else min(overlap(area, outline, stack.grid.crs).area / outline.area, 1),
        has_focus=bool(focus),
        **expected,
    )
