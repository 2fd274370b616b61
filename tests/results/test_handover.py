import html
import re
import shutil
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

import spatialrisk as sr
from spatialrisk.wording import readable

QUICK = {"model": "linear", "max_refits": 4}


def flat(found):
    return " ".join(str(found).split())


@pytest.fixture(scope="module")
def classes(scene):
    plots = scene.plots.assign(cover=scene.plots["cover"].replace({"grass": "=1+1"}))
    return sr.assess(plots, scene.predictors, label="cover", **QUICK)


def test_the_report_has_its_title_counts_methods_and_references(classes, tmp_path):
    found = classes
    folder = found.save(tmp_path / "out", maps=False, title="Cover <2020>")
    raw = (sr.load(folder).save(tmp_path / "again") / "report.html").read_text(encoding="utf-8")
    assert raw.count("Cover &lt;2020&gt;") == 2
    page = html.unescape(re.sub(r'src="[^"]*"', "", raw))
    assert f"Its overall accuracy is {1 - found.estimate:.1%}" in page
    assert "does not say that the map is good or bad" in page
    for column in ("mapped area (ha)", "adjusted area (ha)"):
        assert column in page
    methods = re.search(r'id="methods">(.*?)</p>', page, re.S)[1]
    for part in (
        "LogisticRegression(max_iter=1000",
        "predictors were rain and heat",
        f"was: {found.verdict}",
    ):
        assert part in methods
    cited = set(re.findall(r"(\w+)(?: et al\.| and \w+)? (\d{4})[;)]", methods))
    listed = re.findall(r"<li>(\w+),.*?\((\d{4})\)", page.partition('id="references"')[2])
    assert cited == set(listed) != set()
    counted = pd.crosstab(found.samples["prediction"], found.samples["cover"])
    np.testing.assert_array_equal(found.counts, counted)


def test_every_table_is_a_csv_and_a_sheet_whose_text_stays_text(classes, tmp_path):
    found = classes
    folder = found.save(tmp_path / "out", maps=False)
    book = openpyxl.load_workbook(folder / "tables.xlsx")
    files = {path.stem: path for path in folder.rglob("*.csv")}
    assert (
        set(book.sheetnames)
        == set(files)
        >= {"summary", "totals", "classes", "confusion", "counts", "methods"}
    )
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    for name, path in files.items():
        sheet = pd.read_excel(folder / "tables.xlsx", name).dropna(axis=1, how="all")
        np.testing.assert_allclose(
            sheet.select_dtypes("number"), pd.read_csv(path).dropna(axis=1, how="all").select_dtypes("number")
        )
    areas = pd.read_csv(files["areas"])
    assert areas["mapped_ha"].sum() == pytest.approx(found.totals["area_ha"][0])
    assert areas["adjusted_ha"].tolist() == pytest.approx(found.totals["total"].tolist())
    assert pd.read_csv(files["counts"])["total"].iloc[-1] == found.n_samples
    assert pd.read_csv(files["summary"])["estimate"].tolist() == pytest.approx(
        [found.estimate, 1 - found.estimate]
    )


def test_a_users_workbook_in_an_older_folder_is_not_replaced(assessed, tmp_path, root):
    folder = shutil.copytree(root / "tests/results/format_1", tmp_path / "out")
    (folder / "tables.xlsx").write_text("mine")
    with pytest.raises(sr.InputError, match="did not write"):
        assessed.save(folder, overwrite=True, maps=False)


def test_the_summary_can_be_read_aloud(assessed):
    summary = flat(assessed)
    assert not re.search(r"\b(nw|iw|auto|random_cv|knndm|kmm)\b|\de[+-]\d", summary)
    assert "local correlation function (LCF)" in summary
    assert summary.count("random cross-validation") - summary.count("in random cross-validation") == 1


def test_differences_between_methods_are_explained_only_where_there_are_some(assessed):
    agreed = assessed.table.assign(estimate=assessed.estimate)
    assert "The methods differ" not in flat(replace(assessed, table=agreed))
    agreed.loc["random_cv", "estimate"] *= 0.7
    assert "The methods differ because" in flat(replace(assessed, table=agreed))


def test_random_cross_validation_says_when_it_kept_rows_together(scene):
    plots = scene.plots.assign(site=np.arange(len(scene.plots)) // 3)
    for group, said in ((None, False), ("site", True)):
        found = sr.assess(plots, scene.predictors, label="biomass", group=group, compare=False, **QUICK)
        assert ("kept whole, would report" in flat(found)) == said


def test_sea_is_not_a_gap_in_a_predictor(scene):
    rasters = sr.read_stack(scene.predictors).compute().fillna(0)
    side = rasters.sizes["x"]
    rasters = rasters.where(rasters["x"] >= rasters["x"][side // 2])
    notes = " ".join(sr.assess(scene.plots, rasters, label="biomass", compare=False, **QUICK).notes)
    assert re.search(r"(49|50)\.\d% of the rasters' extent is blank in every band", notes)
    assert "nodata in some predictor" not in notes
    rasters["rain"][: rasters.sizes["y"] // 10] = np.nan
    notes = " ".join(sr.assess(scene.plots, rasters, label="biomass", compare=False, **QUICK).notes)
    assert re.search(r"(9|10)\.\d% of the target has nodata in some predictor", notes)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (123456.0, "123,000"),
        (-1234.5, "-1,230"),
        (12.345, "12.3"),
        (0.000012345, "0.0000123"),
        (0, "0"),
        (999.9, "1,000"),
    ],
)
def test_numbers_have_no_exponent(value, text):
    assert readable(value, 3) == text
