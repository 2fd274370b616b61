"""Whatever a release offered is still offered. Each `surface/*.txt` has a line for each thing offered.

A name is offered if the manual or the help shows it. Any other may change freely, and has no line.

`pytest tests/release/test_surface.py --record` adds today's lines, and never removes one.
"""

import inspect
import json
import re
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

import spatialrisk as sr
from spatialrisk import rbridge
from spatialrisk.cli import main
from spatialrisk.declarations import COMMANDS

HERE = Path(__file__).parent
WEST = shapely.box(500_000, 5_000_000, 503_000, 5_006_000)


def shown_names():
    """The words that the manual and the docstrings set as code, or list as attributes."""
    pages = [HERE.parents[1] / "README.md", *(HERE.parents[1] / "docs").glob("*.md")]
    texts = [page.read_text(encoding="utf-8") for page in pages if page.name != "architecture.md"]
    public = [getattr(sr, name) for name in sr.__all__]
    methods = [member for owner in filter(inspect.isclass, public) for member in vars(owner).values()]
    texts += [each.__doc__ or "" for each in (*public, *filter(inspect.isfunction, methods))]
    code = re.findall(r"```.*?```|`[^`]+`|^ +\w+:|>>> [^\n]*", "\n".join(texts), re.DOTALL | re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(code)))


SHOWN = shown_names()
USERS_COLUMNS = {"plot_id", "biomass", "cover", "guess", "half", "rain", "heat", "grass", "forêt"}


@pytest.fixture
def assert_kept(request):
    def check(name, lines):
        path = HERE / "surface" / f"{name}.txt"
        offered = set(lines)
        if request.config.getoption("--record"):
            earlier = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
            path.write_text("\n".join(sorted(offered.union(earlier))) + "\n", encoding="utf-8")
        released = set(path.read_text(encoding="utf-8").splitlines())
        assert len(released) > 10
        assert sorted(released - offered) == []

    return check


def signature_lines(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    yield f"{name} requires ({', '.join(required)})"
    for position, each in enumerate(parameters):
        place = "by name" if each.kind is each.KEYWORD_ONLY else f"at {position}"
        default = getattr(each.default, "__name__", None) or repr(each.default)
        yield f"{name} takes {each.name} {place}" + ("" if each.default is each.empty else f" = {default}")


def key_lines(name, facts):
    for key in (SHOWN - USERS_COLUMNS).intersection(facts):
        yield f"{name}[{key}]"
        value = facts[key]
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield from key_lines(f"{name}[{key}][0]", value[0])
        elif isinstance(value, dict):
            yield from key_lines(f"{name}[{key}]", value)


def result_lines(name, result):
    """A result's attributes, its tables' columns, its own methods and its JSON keys."""
    if isinstance(result, pd.DataFrame):
        yield from (f"{name} has the column {column}" for column in (SHOWN - USERS_COLUMNS) & set(result))
        yield from key_lines(f"{name}.attrs", result.attrs)
        return
    for attribute in SHOWN.intersection(dir(result)):
        value = getattr(result, attribute)
        if isinstance(value, pd.DataFrame):
            yield from result_lines(f"{name}.{attribute}", value)
        elif not callable(value):
            yield f"{name}.{attribute}"
        elif inspect.ismethod(value) and value.__module__.startswith("spatialrisk"):
            yield from signature_lines(f"{name}.{attribute}", value)
    # The first parameter of its `plot` takes a map's name or axes, so only a call can show this.
    if isinstance(result, sr.Assessment) and result.plot(ax := Figure().subplots()) is ax:
        yield f"{name}.plot takes ax at 0 = None"
    if hasattr(result, "to_dict"):
        yield from key_lines(f"{name}.to_dict()", result.to_dict())


def test_python_names_and_parameters(assert_kept):
    lines = [f"synthetic.SCENARIOS has {name}" for name in sr.synthetic.SCENARIOS]
    lines += signature_lines("synthetic.scenario", sr.synthetic.scenario)
    for module in (sr, rbridge):
        for name in module.__all__:
            lines.append(f"{module.__name__}.{name}")
            if name not in ("synthetic", "InputError", "Assessment"):  # which users do not call
                lines += signature_lines(name, getattr(module, name))
    assert issubclass(sr.InputError, ValueError)
    assert_kept("python", lines)


def test_results_attributes_columns_and_keys(assert_kept, scene, assessed, labelled, tmp_path):
    plots = scene.plots.assign(half=np.arange(300) % 2)
    pair = (plots, scene.predictors)
    drawn = sr.synthetic.scenario("focusing", n=80)
    arrays = {"X": drawn.X, "y": drawn.y, "X_target": drawn.X_target}
    splitter = sr.KNNDM(3, target=drawn.X_target)
    splitter.labels(drawn.X)
    stratified = sr.assess(
        plots.assign(cover=[None, *plots["cover"][1:]]),
        label="cover",
        map_raster=scene.class_map,
        legend="1=grass,2=forêt",
        strata="map",
        zones=gpd.GeoSeries([WEST], crs=32632),
    )
    sheet = sr.design_sample(assessed, n=30)
    results = {
        "assess": assessed,
        "tune": sr.tune(*pair, label="biomass", models=["linear"], max_fits=12),
        "design_sample": sheet,
        "design_sample(map)": sr.design_sample(scene.class_map, n=30),
        "verify": sr.verify(assessed, labelled(sheet), label="biomass"),
        "assess(strata)": stratified,
        "load": sr.load(stratified.save(tmp_path / "stratified")),
        "sample_weights": sr.sample_weights(*pair, method="kmm-w", label="biomass"),
        "adapt": sr.adapt(*pair, label="cover", model="linear"),
        "select_models": sr.select_models(["linear"], *pair, label="biomass", max_refits=4),
        "suggest_samples": sr.suggest_samples(assessed, n=2),
        "applicability": sr.applicability(*pair),
        "folds": sr.folds(*pair),
        "lcf": sr.lcf(plots, simulations=3),
        "lcf(by)": sr.lcf(plots, by="half"),
        "split": sr.split_by_region(plots, area=WEST),
        "estimate_risk": sr.estimate_risk(drawn.y, drawn.X, X_target=drawn.X_target),
        "scenario": drawn,
        "KNNDM": splitter,
        "SpatialBlocks": sr.SpatialBlocks(),
        "ShiftAdapted": sr.ShiftAdapted(Ridge()).fit(**arrays),
    }
    for name in ("KMM", "KMMW", "KDERatio", "ClassifierRatio", "KLIEP", "RuLSIF", "LHSS"):
        results[name] = getattr(sr, name)().fit(**arrays)
    files = [path for path in (tmp_path / "stratified").iterdir() if path.name.split(".")[0] in SHOWN]
    lines = [f"the folder has {path.name}" for path in files]
    lines += key_lines("result.json", json.loads((tmp_path / "stratified/result.json").read_text("utf-8")))
    for name, result in results.items():
        lines += result_lines(name, result)
    assert_kept("results", lines)


def test_flags_and_json_keys(assert_kept, scene, assessed, labelled, saved, tmp_path, capsys):
    lines = []
    for name, command in COMMANDS.items():
        required = [option.flag for option in command.options if option.required]
        lines.append(f"{name} requires ({', '.join(required)})")
        for option in command.options:
            value = "is a switch" if option.kind.widget == "switch" else f"= {option.default}"
            lines += [f"{name} --{flag} {value}" for flag in option.spellings or [option.flag]]
            lines += [f"{name} --{option.flag} takes {choice}" for choice in option.choices]
    both = ["--samples", scene.samples, "--predictors", scene.predictors]
    labelled(sr.design_sample(assessed, n=30)).to_file(tmp_path / "checked.gpkg")
    calls = {
        "assess": [*both, "--label", "cover", "--model", "linear", "--max-refits", 4],
        "weights": both,
        "adapt": [*both, "--label", "biomass", "--model", "linear", "--out", tmp_path / "a.tif"],
        "select": [*both, "--label", "biomass", "--models", "linear", "--max-refits", 4],
        "lcf": ["--points", scene.samples],
        "split": ["--points", scene.samples, "--time", "plot_id", "--at", 100],
        "folds": both,
        "applicability": both,
        "suggest": ["--results", saved, "--n", 1],
        "tune": [*both, "--label", "biomass", "--models", "linear", "--max-fits", 12],
        "sample": ["--map", scene.class_map, "--n", 30],
        "verify": ["--results", saved, "--checked", tmp_path / "checked.gpkg", "--label", "biomass"],
    }
    for name, arguments in calls.items():
        assert main([name, *map(str, arguments), "--json", "--progress"]) == 0
        lines += key_lines(f"{name} --json", json.loads(capsys.readouterr().out))
    assert_kept("shell", lines)


def printed(text):
    return [line.removeprefix("offers ") for line in text.splitlines() if line.startswith("offers ")]


def test_qgis_algorithms_parameters_and_outputs(assert_kept, inside, root, tmp_path):
    script = HERE / "qgis_surface.py"
    text = inside("qgis", "python", script, root / "qgis_plugin", QGIS_CUSTOM_CONFIG_PATH=tmp_path)
    assert_kept("qgis", printed(text))


def test_r_functions_and_arguments(assert_kept, inside, root):
    assert_kept("r", printed(inside("r", "Rscript", HERE / "r_surface.R", root / "r")))
