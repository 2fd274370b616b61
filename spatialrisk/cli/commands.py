"""What each command does: call the public function, and save its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pathlib import Path
from textwrap import fill
from typing import Any

import pandas as pd

import spatialrisk as sr
from spatialrisk import InputError
from spatialrisk.declarations import kinds
from spatialrisk.declarations.parts import Command, Verb
from spatialrisk.declarations.patterns import SPLITS
from spatialrisk.declarations.species import MAP_ALL_SPECIES
from spatialrisk.io.output.destinations import Destination, files_named
from spatialrisk.io.output.layers import LAYER_SUFFIXES, RASTER_SUFFIXES, save_layer, save_table
from spatialrisk.io.stacks.chunks import cluster
from spatialrisk.progress import Progress
from spatialrisk.results.assessment import load_assessment
from spatialrisk.results.json_types import plain
from spatialrisk.results.report.lead import answer
from spatialrisk.results.report.summary import as_text
from spatialrisk.results.report.words import input_lines
from spatialrisk.results.storage.folder import RESULTS, stored_files
from spatialrisk.scans.dates import DATES
from spatialrisk.wording import readable

_TO_LABEL = "observed"
_SUFFIXES = {
    kinds.LAYER_FILE: LAYER_SUFFIXES,
    kinds.MAP_FILE: (*RASTER_SUFFIXES, *LAYER_SUFFIXES),
    kinds.TABLE_FILE: (".csv",),
    kinds.PICTURE_FILE: (".png", ".pdf", ".svg"),
}
Outcome = tuple[str, dict[str, Any]]  # the summary, and the JSON


@dataclass(frozen=True, kw_only=True)
class Run:
    command: Command
    options: dict[str, Any]
    out: Path | None
    overwrite: bool
    progress: Progress

    def to(self, path: Path | str) -> Destination:
        """A results folder among the options counts as its files, so that other output can go beside them."""
        results = self.options.get("assessment")
        stored = stored_files(Path(results).expanduser()) if results else []
        return Destination.at(path, self.overwrite, files_named(*self.options.values(), stored))

    def check_out(self) -> None:
        """Refuse, before any work, a place where the output cannot go."""
        (kind,) = [option.kind for option in self.command.options if option.name == "out"]
        if self.out:
            self.to(self.out).check(_SUFFIXES.get(kind, ()))

    def check_target(self) -> None:
        """Either of two flags gives it, so the parser can require neither."""
        if "target" not in self.options:
            raise InputError("There is no target; pass rasters (--predictors) or points (--target).")

    def _reporting(self, function: Callable[..., Any]) -> Callable[..., Any]:
        takes_progress = "progress" in signature(function).parameters
        return partial(function, progress=self.progress) if takes_progress else function

    def call(self, verb: Verb | None = None) -> Any:
        """The result of `verb`, which by default is the command's own."""
        verb = verb or self.command.verb
        assert verb is not None
        return self._reporting(getattr(sr, verb.name))(**self.options)

    def finish(self, result: Any, **saving: Any) -> Outcome:
        if self.out:
            self._reporting(result.save)(self.out, overwrite=self.overwrite, **saving)
        return repr(result), result.to_dict()


def _as_usual(run: Run) -> Outcome:
    run.check_out()
    return run.finish(run.call())


def demo(run: Run) -> Outcome:
    from spatialrisk.api.demo import demo

    if run.out:
        run.to(run.out).check_folder(RESULTS)
    result = demo(run.options["random_state"], run.progress)
    run.finish(result.assessment)
    return repr(result), result.to_dict()


def _with_results_folder(run: Run) -> Outcome:
    title = run.options.pop("title", None)
    maps = run.options.pop("maps")
    if names := run.options.pop("map_names", None):
        if not (maps and run.out):
            raise InputError("--maps chooses what to write, so it needs --out and cannot go with --no-maps.")
        maps = names
    if run.out:
        run.to(run.out).check_folder(RESULTS)
    with cluster(run.options.pop("scheduler", None)):
        return run.finish(run.call(), maps=maps, title=title)


def select(run: Run) -> Outcome:
    run.check_out()
    table = run.call()
    if run.out:
        save_table(table.reset_index(), run.to(run.out))
    lines = [f"Models by estimated {table.attrs['metric']} over the target, best first:"]
    lines += [
        table.drop(columns=["error", "reasons"]).to_string(float_format=readable, na_rep="-"),
        f"Verdict on the best one's estimate: {table['verdict'].iloc[0]}. {table['reasons'].iloc[0]}",
        *input_lines(table.attrs),
    ]
    lines += [f"{name} failed: {error}" for name, error in table["error"].items() if error]
    return "\n".join(lines), table.attrs | {"best": table.index[0], "models": plain(table)}


def compare(run: Run) -> Outcome:
    from spatialrisk.results.report.ranking import comparison

    run.check_out()
    by_class = run.options.pop("by_class", None)
    if by_class:
        run.to(by_class).check(_SUFFIXES[kinds.TABLE_FILE])
    maps = run.options["maps"] = run.options.pop("rasters")
    if names := run.options.pop("names", None):
        if not len(set(names)) == len(names) == len(maps):
            raise InputError("--names takes a different name for each of --maps.")
        run.options["maps"] = dict(zip(names, maps, strict=True))
    table = run.call()
    if run.out:
        save_table(table.reset_index(), run.to(run.out))
    if by_class and "classes" in table.attrs:
        save_table(pd.DataFrame(table.attrs["classes"]), run.to(by_class))
    return comparison(table), plain(table.attrs) | {"best": table.index[0], "maps": plain(table)}


def lcf(run: Run) -> Outcome:
    run.check_out()
    picture = run.options.pop("plot", None)
    if picture:
        run.to(picture).check(_SUFFIXES[kinds.PICTURE_FILE])
    result = run.call()
    if not picture:
        return run.finish(result)
    from matplotlib.figure import Figure

    with run.to(picture).file() as scratch:
        result.plot(Figure(layout="constrained").subplots()).figure.savefig(scratch, dpi=130)
        return run.finish(result)


def split(run: Run) -> Outcome:
    run.check_out()
    for verb in SPLITS:
        taken = {option.name for option in verb.options}
        needed = {option.name for option in verb.options if option.required}
        if needed <= set(run.options) <= taken:
            return run.finish(run.call(verb))
    raise InputError(
        "Choose one way to split: --by (with --threshold, --rule, --window), --time with --at, or --area."
    )


def applicability(run: Run) -> Outcome:
    run.check_target()
    return _as_usual(run)


def suggest(run: Run) -> Outcome:
    from spatialrisk.api.suggest_samples import NOT_A_DESIGN

    run.check_out()
    places = run.call()
    if run.out:
        save_layer(places, run.to(run.out))
    table = places.drop(columns="geometry").join(places.get_coordinates()).set_index("rank")
    gone = float(places["variance_reduction"].iloc[-1])
    text = f"{len(places)} places, whose labels should remove about {gone:.0%} of the estimate's variance:"
    listing = table[["x", "y", "expected_error"]].to_string(max_rows=30)
    facts = {"notes": [NOT_A_DESIGN], "n": len(places), "variance_reduction": gone, "places": plain(table)}
    return f"{text}\n{listing}\n{fill(NOT_A_DESIGN, 100)}", facts


def sample(run: Run) -> Outcome:
    run.check_out()
    options = dict(run.options)
    sources = [options.pop(name) for name in ("map_raster", "assessment") if name in options]
    if len(sources) > 1 or not (sources or "area" in options):
        raise InputError("Give one thing to sample: --map, --results, or --area alone.")
    points = sr.design_sample(
        sources[0] if sources else options.pop("area"), **options, progress=run.progress
    )
    facts = {name: value for name, value in points.attrs.items() if name != "coords"}
    lines = facts.pop("summary").splitlines()
    if run.out:
        # Text, since a GIS would not take a class's name in a field of numbers.
        empty = [f"{_TO_LABEL}_{date}" for date in DATES] if "after" in options else [_TO_LABEL]
        for place, name in enumerate(empty, 1):
            points.insert(place, name, pd.Series(dtype="string"))
        save_layer(points, run.to(run.out))
        lines.append(f"Fill in {' and '.join(map(repr, empty))} from the top, and keep the other columns.")
    strata = pd.DataFrame(facts["strata"]).to_string(index=False, formatters={"share": "{:.1%}".format})
    text = "\n".join(fill(line, 100) for line in lines)
    return f"{text}\n\n{strata}" if len(facts["strata"]) > 1 else text, facts | {"notes": lines}


def simulate(run: Run) -> Outcome:
    from spatialrisk.results.simulation import save_draws

    run.check_out()
    assert run.out is not None
    destination = run.to(run.out)
    result = load_assessment(run.options.pop("assessment"))
    with cluster(run.options.pop("scheduler", None)):
        draws = result.simulate(**run.options)
        save_draws(draws, destination, run.progress)
    part = "column" if "row" in draws.dims else "band"
    text = f"{len(draws):,} plausible true maps of {result.options['label']!r}, with a {part} for each."
    facts = result.facts
    return text, {
        "n": len(draws),
        "totals_verdict": result.totals_verdict,
        "class_codes": facts.class_codes,
        "class_colours": facts.class_colours,
        "notes": [draws.attrs["note"]] if "note" in draws.attrs else [],
    }


def predict(run: Run) -> Outcome:
    assert run.out is not None
    destination = run.to(run.out)
    if "map_raster" not in run.options:
        run.check_target()
    result = sr.load(run.options.pop("assessment"))
    with cluster(run.options.pop("scheduler", None)):
        notes = result._save_predictions(
            run.options.pop("target", None), destination, run.progress, **run.options
        )
    text = "The new target is mapped. Where the map named applicability is 0, its figures are untested."
    known = result.to_dict()
    facts = {name: known.get("diagnostics", {}).get(name) for name in ("class_codes", "class_colours")}
    return text, facts | {"layer_titles": known.get("layer_titles", {}), "notes": notes}


def verify(run: Run) -> Outcome:
    if run.out:
        Destination.at(run.out, run.overwrite, files_named(run.options["checked"])).check_folder(RESULTS)
    title = run.options.pop("title", None)
    return run.finish(run.call(), title=title)


def species(run: Run) -> Outcome:
    from spatialrisk.results.report.species import change_section, leads
    from spatialrisk.results.species import SPECIES_FOLDER

    run.check_target()
    if run.out:
        run.to(run.out).check_folder(SPECIES_FOLDER)
    title, scenario, scheduler = (run.options.pop(name, None) for name in ("title", "scenario", "scheduler"))
    with cluster(scheduler):
        if run.options.pop("all"):
            if scenario or {"target_group", "effort"} & set(run.options):
                raise InputError(
                    "--all cannot go with --target-group, --effort or --scenario; leave those out."
                )
            run.options.setdefault("species", "species")  # as in GBIF's downloads
            run.options["records"] = run.options.pop("presences")
            return run.finish(run.call(MAP_ALL_SPECIES), title=title)
        result = run.call()
        text, facts = run.finish(result, title=title, scenario=scenario)
    if not scenario:
        return text, facts
    change = result.range_change(scenario)
    return f"{text}\n\n{as_text(change_section(change))}", facts | {
        "range_change": plain(change),
        "answer": answer(leads(result, change)),
    }


_SPECIAL = {
    "demo": demo,
    "assess": _with_results_folder,
    "tune": _with_results_folder,
    "change": _with_results_folder,
    "select": select,
    "compare": compare,
    "lcf": lcf,
    "split": split,
    "applicability": applicability,
    "suggest": suggest,
    "sample": sample,
    "predict": predict,
    "simulate": simulate,
    "species": species,
    "verify": verify,
}


def carry_out(run: Run) -> Outcome:
    """A command needs a function here only if it does more than call its verb and save the result."""
    return _SPECIAL.get(run.command.name, _as_usual)(run)
