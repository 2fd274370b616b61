import base64
import json
import os
import re
import shutil
import subprocess
import threading
from html import escape, unescape

import geopandas as gpd
import numpy as np
import pytest
import shapely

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


# It uses the page as a reader would, in a frame as wide as a phone, and logs what it saw.
PROBE = """<iframe width="360" height="700" srcdoc="%s"></iframe><script>onload = async () => {
    const page = frames[0].document;
    const find = (selector) => page.querySelector(selector);
    const point = async (before) => {
        const box = find(".sheet svg").getBoundingClientRect();
        const at = {clientX: box.left + box.width * 20.5 / 80, clientY: box.top + box.height * 45.5 / 60};
        while (!find("output strong") || find("output strong").textContent === before) {
            await new Promise((done) => setTimeout(done, 20));
            find(".sheet svg").dispatchEvent(new PointerEvent("pointermove", at));
        }
        return find("output strong").textContent;
    };
    const seen = {width: page.documentElement.scrollWidth, answer: find(".lead .value").textContent};
    seen.map = await point();
    find("select").selectedIndex = 1;
    await find("select").onchange();
    seen.error = await point(seen.map);
    seen.scales = [find(".scale").textContent];
    find("[data-zoom]").click();
    seen.scales.push(find(".scale").textContent);
    const heading = [...page.querySelectorAll("th button")].find((each) => each.textContent === "total (t)");
    heading.click();
    seen.sorted = [...heading.closest("table").tBodies[0].rows].map((row) => row.cells[0].textContent);
    seen.folded = [...heading.closest("table").tBodies[0].rows].filter((row) => !row.offsetHeight).length;
    console.log("SEEN" + btoa(JSON.stringify(seen)));
}</script>"""


def test_the_page_works_offline_in_chromium_at_a_phones_width(scene, tmp_path, need):
    strips = [shapely.box(west, 5_000_000, west + 400, 5_006_000) for west in range(500_000, 508_000, 400)]
    zones = gpd.GeoDataFrame({"name": [f"z{number}" for number in range(20)]}, geometry=strips, crs=32632)
    found = sr.assess(scene.plots, scene.predictors, label="biomass", unit="t/ha", zones=zones, **QUICK)
    saved = found.save(tmp_path / "out")
    page = (saved / "report.html").read_text(encoding="utf-8")
    assert "://" not in page
    (tmp_path / "page.html").write_text(PROBE % escape(page), encoding="utf-8")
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
    line = [*command, "--enable-logging=stderr", (tmp_path / "page.html").as_uri()]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as browser:
        limit = threading.Timer(120, browser.terminate)
        limit.start()
        said = next((line for line in browser.stderr if "CONSOLE" in line), "")
        limit.cancel()
        browser.terminate()
    assert "SEEN" in said, said
    seen = json.loads(base64.b64decode(re.search(r'SEEN([^"]+)', said)[1]))
    cell = {name: float(own[45, 20]) for name, own in found.predict().items()}
    assert seen["width"] <= 360
    assert seen["answer"] == f"{round(found.totals['total'][0], -2):,.0f} t"
    assert float(seen["map"].removesuffix(" t/ha")) == pytest.approx(cell["prediction"], abs=0.06)
    assert float(seen["error"].removesuffix(" t/ha")) == pytest.approx(cell["expected_error"], abs=0.01)
    assert seen["scales"] in (["2 km", "1 km"], ["1 km", "500 m"])
    assert seen["sorted"] == list(found.totals.sort_values("total")["zone"])
    assert seen["folded"] == 21 - 12


def test_the_methods_paragraph_says_what_was_done(assessed, scene):
    text = methods_paragraph(assessed)
    assert (
        "(a penalised linear model, Ridge()) was fitted on all samples, and refitted 34 "
        "times for held-out errors, with random folds; folds made of 3, 10 and 40 clusters on the ground; "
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
