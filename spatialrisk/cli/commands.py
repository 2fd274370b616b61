"""What each command does: call the public function, and save its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import pandas as pd

import spatialrisk as sr
from spatialrisk import InputError
from spatialrisk.io.output.destinations import Destination, files_named
from spatialrisk.io.output.layers import LAYER_SUFFIXES, RASTER_SUFFIXES, save_layer, save_table
from spatialrisk.io.stacks.chunks import cluster
from spatialrisk.results.json_types import plain
from spatialrisk.results.report.words import input_lines
from spatialrisk.results.storage.folder import RESULTS, stored_files
from spatialrisk.wording import readable

_TO_LABEL = "observed"
Outcome = tuple[str, dict[str, Any]]  # the summary, and the JSON


@dataclass(frozen=True)
class Run:
    options: dict[str, Any]
    out: Path | None
    overwrite: bool
    progress: Callable[[str, float], None]

    def to(self, path: Path | str) -> Destination:
        """A results folder among the options counts as its files, so that other output can go beside them."""
        results = self.options.get("assessment")
        stored = stored_files(Path(results).expanduser()) if results else []
        return Destination.at(path, self.overwrite, files_named(*self.options.values(), stored))

    def check_out(self, suffixes: tuple[str, ...] = ()) -> None:
        if self.out:
            self.to(self.out).check(suffixes)

    def finish(self, result: Any, **saving: Any) -> Outcome:
        if self.out:
            result.save(self.out, overwrite=self.overwrite, **saving)
        return repr(result), result.to_dict()


def demo(run: Run) -> Outcome:
    from spatialrisk.api.demo import demo

    if run.out:
        run.to(run.out).check_folder(RESULTS)
    result = demo(run.options["random_state"], run.progress)
    run.finish(result.assessment, progress=run.progress)
    return repr(result), result.to_dict()


def _with_results_folder(verb: Callable[..., Any], run: Run) -> Outcome:
    title = run.options.pop("title", None)
    maps = run.options.pop("maps")
    if names := run.options.pop("map_names", None):
        if not (maps and run.out):
            raise InputError("--maps chooses what to write, so it needs --out and cannot go with --no-maps.")
        maps = names
    if run.out:
        run.to(run.out).check_folder(RESULTS)
    with cluster(run.options.pop("scheduler", None)):
        return run.finish(
            verb(**run.options, progress=run.progress), maps=maps, title=title, progress=run.progress
        )


def assess(run: Run) -> Outcome:
    return _with_results_folder(sr.assess, run)


def tune(run: Run) -> Outcome:
    return _with_results_folder(sr.tune, run)


def weights(run: Run) -> Outcome:
    run.check_out(LAYER_SUFFIXES)
    return run.finish(sr.sample_weights(**run.options, progress=run.progress))


def adapt(run: Run) -> Outcome:
    run.check_out((*RASTER_SUFFIXES, *LAYER_SUFFIXES))
    return run.finish(sr.adapt(**run.options, progress=run.progress), progress=run.progress)


def select(run: Run) -> Outcome:
    run.check_out((".csv",))
    table = sr.select_models(**run.options, progress=run.progress)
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


def lcf(run: Run) -> Outcome:
    run.check_out((".csv",))
    picture = run.options.pop("plot", None)
    if picture:
        run.to(picture).check((".png", ".pdf", ".svg"))
    result = sr.lcf(**run.options)
    if not picture:
        return run.finish(result)
    from matplotlib.figure import Figure

    with run.to(picture).file() as scratch:
        result.plot(Figure(layout="constrained").subplots()).figure.savefig(scratch, dpi=130)
        return run.finish(result)


def split(run: Run) -> Outcome:
    run.check_out()
    ways = {
        "split_by_clustering": ({"by"}, {"threshold", "rule", "window"}),
        "split_by_time": ({"time", "at"}, set[str]()),
        "split_by_region": ({"area"}, set[str]()),
    }
    given = set(run.options) - {"points", "features", "pca", "coords", "crs"}
    for name, (needed, optional) in ways.items():
        if needed <= given <= needed | optional:
            return run.finish(getattr(sr, name)(**run.options))
    raise InputError(
        "Choose one way to split: --by (with --threshold, --rule, --window), --time with --at, or --area."
    )


def folds(run: Run) -> Outcome:
    run.check_out(LAYER_SUFFIXES)
    return run.finish(sr.folds(**run.options))


def applicability(run: Run) -> Outcome:
    run.check_out()
    if "target" not in run.options:
        raise InputError("There is no target; pass rasters (--predictors) or points (--target).")
    return run.finish(sr.applicability(**run.options), progress=run.progress)


def suggest(run: Run) -> Outcome:
    from spatialrisk.api.suggest_samples import NOT_A_DESIGN

    run.check_out(LAYER_SUFFIXES)
    places = sr.suggest_samples(**run.options)
    if run.out:
        save_layer(places, run.to(run.out))
    table = places.drop(columns="geometry").join(places.get_coordinates()).set_index("rank")
    gone = float(places["variance_reduction"].iloc[-1])
    text = f"{len(places)} places, whose labels should remove about {gone:.0%} of the estimate's variance:"
    return (
        f"{text}\n{table[['x', 'y', 'expected_error']].to_string(max_rows=30)}\n{fill(NOT_A_DESIGN, 100)}",
        {
            "notes": [NOT_A_DESIGN],
            "n": len(places),
            "variance_reduction": gone,
            "places": plain(table),
        },
    )


def sample(run: Run) -> Outcome:
    run.check_out(LAYER_SUFFIXES)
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
        points.insert(1, _TO_LABEL, pd.Series(dtype="string"))
        save_layer(points, run.to(run.out))
        lines.append(f"Fill in the column {_TO_LABEL!r} from the top, and keep the other columns.")
    strata = pd.DataFrame(facts["strata"]).to_string(index=False, formatters={"share": "{:.1%}".format})
    text = "\n".join(fill(line, 100) for line in lines)
    return f"{text}\n\n{strata}" if len(facts["strata"]) > 1 else text, facts | {"notes": lines}


def verify(run: Run) -> Outcome:
    if run.out:
        Destination.at(run.out, run.overwrite, files_named(run.options["checked"])).check_folder(RESULTS)
    title = run.options.pop("title", None)
    return run.finish(sr.verify(**run.options), title=title, progress=run.progress)
