import os
import shutil
import subprocess
from html import unescape

import geopandas as gpd
import numpy as np
import pytest

import spatialrisk as sr
from spatialrisk.io.output.maps import thumbnail
from spatialrisk.results.report.paragraph import methods_paragraph
from spatialrisk.wording import short

MAPS = ["prediction", "expected_error", "dissimilarity", "applicability"]
QUICK = {"model": "linear", "compare": False, "max_refits": 6}


def test_a_point_target_gets_columns_and_the_page_escapes_names(scene, tmp_path):
    label, feature, kind = "<script>document.write('hacked')</script>", "$\\frac{$", "<img src=x>"
    plots = scene.plots.assign(
        **{
            label: np.where(scene.plots["biomass"] > 4, kind, "b"),
            feature: scene.rain[scene.at],
            "weight": scene.heat[scene.at],
        }
    )
    target = plots[[feature, "weight", "geometry"]].copy()
    target.loc[0, "weight"] = np.nan
    found = sr.assess(plots, target, label=label, **QUICK)
    folder = found.save(tmp_path / "out")
    points, page = gpd.read_file(folder / "target.gpkg"), (folder / "report.html").read_text(encoding="utf-8")
    assert points[MAPS].isna().sum().tolist() == [1] * 4
    assert points["expected_error"].mean() == pytest.approx(found.estimate)
    assert set(points["prediction"].dropna()) == {kind, "b"}
    assert label not in page
    assert kind not in page
    assert label in unescape(page)


def test_the_page_renders_offline_in_chromium(saved, assessed, tmp_path, need):
    probe = """<script>onload = () => {
        const shown = [...document.querySelectorAll("figure svg")].filter(svg => svg.getBBox().width > 100);
        document.title = shown.length + " pictures";
    }</script>"""
    page = (saved / "report.html").read_text(encoding="utf-8")
    assert "://" not in page
    (tmp_path / "page.html").write_text(page + probe, encoding="utf-8")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    )
    command = [
        need(shutil.which("chromium"), "Chromium"),
        *flags.split(),
        f"--user-data-dir={tmp_path}/profile",
        *["--no-sandbox"] * (os.name != "nt" and os.geteuid() == 0),
    ]
    dom = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "page.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=180,
    ).stdout
    assert "<title>11 pictures</title>" in dom  # six maps, the weights, the methods, two bands and the LCF
    assert (
        dom.index(f"about {assessed.estimate:.2f}")
        < dom.index(assessed.verdict + ".")
        < dom.index("<h2>Maps")
    )


def test_the_methods_paragraph_says_what_was_done(assessed, scene):
    text = methods_paragraph(assessed)
    assert (
        "(a penalised linear model, Ridge()) was fitted on all samples, and refitted 34 "
        "times for held-out losses, with random folds; folds made of 3, 10 and 40 clusters on the ground; "
        "folds made of 10 clusters in predictor space. "
    ) in text
    assert "each of 4,760 target cells" in text
    given = sr.assess(scene.plots, label="biomass", map_raster=scene.map, simple_random=True, compare=False)
    assert "assumed to be independent" in methods_paragraph(given)
    assert "design-based" in methods_paragraph(given)
    assert "kernel" not in methods_paragraph(given)


def test_a_picture_shows_the_target_and_not_the_whole_raster(scene):
    values, extent = thumbnail(scene.map, np.array([[503_050, 5_003_050], [503_950, 5_002_050]]))
    assert extent == (502_900, 504_100, 5_001_900, 5_003_200)
    np.testing.assert_array_equal(values, scene.mapped[28:41, 29:41])


def test_long_names_that_differ_at_the_end_stay_apart():
    assert [short(f"Mixed broadleaved forest {n}", 15) for n in (1, 2)] == [
        "Mixed b…orest 1",
        "Mixed b…orest 2",
    ]
