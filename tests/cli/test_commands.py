import json
import signal
import subprocess
import sys

import geopandas as gpd
import pandas as pd
import pytest

import spatialrisk as sr
from spatialrisk.cli import main

QUICK = ["--label", "biomass", "--model", "linear", "--no-compare", "--max-refits", "4"]


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        out, err = capsys.readouterr()
        return (out, err) if status else json.loads(out) if "--json" in arguments else out

    return run


def test_assess_prints_what_python_finds(run, scene, assessed, tmp_path):
    facts = run(
        "assess",
        "--samples",
        scene.samples,
        "--label",
        "biomass",
        "--predictors",
        scene.predictors,
        "--model",
        "linear",
        "--unit",
        "t/ha",
        "--json",
        "--no-maps",
        "--out",
        tmp_path,
    )
    assert facts == assessed.to_dict()
    assert set(facts) >= {
        "task",
        "metric",
        "estimate",
        "interval",
        "naive",
        "verdict",
        "reasons",
        "n_samples",
        "n_dropped",
        "methods",
    }
    assert json.loads((tmp_path / "result.json").read_text()).items() >= facts.items()
    assert not list(tmp_path.glob("*.tif"))
    assert (
        run("suggest", "--results", tmp_path, "--n", 4, "--out", tmp_path / "next.gpkg", "--json")["n"]
        == len(gpd.read_file(tmp_path / "next.gpkg"))
        == 4
    )


def test_the_other_commands_print_and_write(run, scene, tmp_path):
    both, plots = ["--samples", scene.samples, "--predictors", scene.predictors], scene.plots
    assert "uses rain" in run(
        "weights", *both, "--method", "kmm-w", "--label", "biomass", "--out", tmp_path / "w.csv"
    )
    assert sr.read_points(tmp_path / "w.csv")["weight"].mean() == pytest.approx(1)
    assert run(
        "adapt", *both, "--label", "cover", "--model", "linear", "--out", tmp_path / "a.tif", "--json"
    )["classes"] == {"forêt": 1, "grass": 2}
    ranking = sr.select_models(["knn", "linear"], plots, scene.predictors, label="biomass", max_refits=4)
    facts = run(
        "select", *both, "--label", "biomass", "--candidates", "knn", "linear", "--max-refits", 4, "--json"
    )
    assert {name: row["estimate"] for name, row in facts["models"].items()} == ranking["estimate"].to_dict()
    assert (
        run(
            "lcf",
            "--points",
            scene.samples,
            "--plot",
            tmp_path / "c.png",
            "--out",
            tmp_path / "c.csv",
            "--json",
        )["auc"]
        == sr.lcf(plots).auc
    )
    assert (
        run(
            "split",
            "--points",
            scene.samples,
            "--time",
            "plot_id",
            "--at",
            100,
            "--out",
            tmp_path / "s",
            "--json",
        )["n_source"]
        == 100
    )
    assert "5 knndm folds" in run("folds", *both, "--n-splits", 5, "--out", tmp_path / "f.gpkg")
    facts = run(
        "applicability",
        "--samples",
        tmp_path / "f.gpkg",
        *both[2:],
        "--folds",
        "fold",
        "--out",
        tmp_path / "m",
        "--json",
    )
    assert float(sr.read_stack(tmp_path / "m/applicability.tif")["applicability"].mean()) == pytest.approx(
        facts["inside_share"]
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "a.tif",
        "a.tif.aux.xml",
        "c.csv",
        "c.png",
        "f.gpkg",
        "m",
        "s",
        "w.csv",
    ]


def test_demo_beats_the_naive_figure(run):
    facts = run("demo", "--json")
    assert abs(facts["estimate"] - facts["truth"]) < abs(facts["naive"] - facts["truth"])


def test_user_errors_are_one_line_and_leave_nothing(run, scene, tmp_path):
    for name in ("junk.gpkg", "junk.tif", "junk.xlsx", "junk.parquet"):
        (tmp_path / name).write_bytes(b"\0\1 not this format")
    (tmp_path / "cut.tif").write_bytes(scene.predictors.read_bytes()[:30_000])
    good, before = (
        {"--samples": scene.samples, "--predictors": scene.predictors, "--out": tmp_path / "new/out"},
        set(tmp_path.iterdir()),
    )
    for change, message in [
        ({"--samples": tmp_path / "gone.csv"}, "does not exist"),
        *(
            ({"--samples": tmp_path / f"junk.{suffix}"}, "Cannot read")
            for suffix in ("gpkg", "xlsx", "parquet")
        ),
        *(({"--predictors": tmp_path / name}, "Cannot read") for name in ("junk.tif", "cut.tif")),
        ({"--out": tmp_path / "junk.tif/out"}, "Cannot write"),
        ({"--group": "site"}, "No column 'site' (--group)"),
        ({"--method": "best"}, "invalid choice"),
        ({"--crs": "somewhere"}, "give --crs a code"),
        ({"--map": scene.map}, "--model and --map each say"),
        ({"--samples": tmp_path / "task=/level=3.csv"}, "/task=/level=3.csv does not exist"),
    ]:
        out, err = run(
            "assess", *QUICK, *(part for pair in (good | change).items() for part in pair), status=2
        )
        assert (out, err.count("\n")) == ("", 1)
        assert message in err
    assert set(tmp_path.iterdir()) == before


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("sign", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_an_interrupted_run_leaves_earlier_results_whole(sign, command, scene, assessed, tmp_path):
    out = assessed.save(tmp_path / "out", maps=False)
    line = [
        command,
        "assess",
        "--samples",
        scene.samples,
        "--predictors",
        scene.predictors,
        *QUICK,
        "--out",
        out,
        "--overwrite",
        "--progress",
    ]
    with subprocess.Popen(
        line,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "Writing the maps" in line)
        process.send_signal(sign)
        rest = [line for line in process.stderr if not line.startswith("Progress")]
    assert sr.load(out).to_dict() == assessed.to_dict()
    if sign == signal.SIGINT:
        assert (process.returncode, rest, list(tmp_path.iterdir())) == (
            130,
            ["Interrupted: nothing was written.\n"],
            [out],
        )


def test_a_reader_that_stops_early_is_no_error(command, scene):
    line = [command, "lcf", "--points", scene.samples]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_help_imports_nothing_heavy():
    code = (
        "import sys, spatialrisk.cli as c\ntry: c.main(['assess', '--help'])\nfinally: print('numpy' in "
        "sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--predictors" in out
    assert out.endswith("False\n")


def test_a_sheet_goes_from_sample_to_assess_and_verify(run, scene, labelled, halves, saved, tmp_path):
    sheet = tmp_path / "sheet.csv"
    text = run("sample", "--map", scene.map, "--n", 50, "--strata", 2, "--out", sheet)
    assert "50 points, stratified by value" in text
    table = pd.read_csv(sheet)
    assert list(table)[:4] == ["id", "observed", "stratum", "design_weight"]
    table["observed"] = labelled(sr.design_sample(scene.map, n=50, strata=2))["biomass"]
    table.to_csv(sheet, index=False)
    alone = run(
        "assess", "--samples", sheet, "--label", "observed", "--map", scene.map, "--no-compare", "--json"
    )
    assert (alone["method"], alone["totals"][0]["basis"]) == ("design", "design")
    line = ("verify", "--results", saved, "--checked", sheet, "--label", "observed")
    joined = run(*line, "--out", tmp_path / "checked", "--json")
    assert (
        joined
        == sr.verify(saved, sheet, label="observed").to_dict()
        == sr.load(tmp_path / "checked").to_dict()
    )
    assert "pass --overwrite" in run(*line, "--out", saved, status=2)[1]

    halves.to_file(tmp_path / "area.gpkg")
    assert run("sample", "--area", tmp_path / "area.gpkg", "--precision", 0.1, "--json")["n"] == 16
    assert "--map, --results, or --area alone" in run("sample", "--n", 5, status=2)[1]
    assert (
        "Raise --precision, or give --n"
        in run("sample", "--map", scene.map, "--precision", 1e-5, status=2)[1]
    )


def test_a_split_takes_the_encoding_of_its_table(run, tmp_path):
    table = pd.DataFrame({"x": [0, 1, 2], "y": [0, 2, 1], "období": [2018, 2019, 2020]})
    table.to_csv(tmp_path / "plots.csv", index=False, encoding="cp1250")
    flags = ["--encoding", "cp1250", "--time", "období", "--at", 2020]
    assert "Source: 2 points" in run("split", "--points", tmp_path / "plots.csv", *flags)
