import pickle
import threading
import warnings
from html.parser import HTMLParser
from pathlib import Path

import geopandas as gpd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from sklearn.linear_model import Ridge

import spatialrisk as sr
from spatialrisk.scans import lazy

AMOUNTS = ["prediction", "expected_error", "dissimilarity", "applicability", "low", "high", "adjusted"]
QUICK = {"compare": False, "max_refits": 6}
pytestmark = pytest.mark.filterwarnings("error:The new target")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def classified(scene):
    return sr.assess(scene.samples, scene.predictors, label="cover", model="linear", **QUICK)


@pytest.fixture(scope="module")
def points(scene):
    """Every seventh cell, under an index of the user's own."""
    rows, columns = (index.ravel()[::7] for index in np.indices(scene.rain.shape))
    table = {
        "rain": scene.rain[rows, columns],
        "heat": scene.heat[rows, columns],
        "row": rows,
        "col": columns,
    }
    shapes = gpd.points_from_xy(*(scene.transform @ (columns + 0.5, rows + 0.5)))
    return gpd.GeoDataFrame(table, index=[f"p{n}" for n in range(len(rows))], geometry=shapes, crs=32632)


def read(path):
    with rasterio.open(path) as file:
        return file.read(masked=True).astype(float).filled(np.nan)


def test_rasters_give_the_saved_maps_lazily(assessed, saved, scene):
    maps = assessed.predict()
    assert list(maps) == AMOUNTS
    assert all(variable.chunks for variable in maps.values())
    assert (maps.rio.crs.to_epsg(), maps.rio.transform()) == (32632, scene.transform)
    for name in AMOUNTS:
        np.testing.assert_array_equal(maps[name], read(saved / f"{name}.tif")[0])
    inside = (maps["low"] <= scene.biomass) & (scene.biomass <= maps["high"])
    assert inside.values[scene.valid].mean() == pytest.approx(0.9, abs=0.05)


def test_nothing_is_computed_until_asked_and_then_once(scene, write_raster, tmp_path):
    asked = []

    class Counting(Ridge):
        def predict(self, X):
            asked.append(len(X))
            return super().predict(X)

    found = sr.assess(scene.samples, scene.predictors, label="biomass", model=Counting(), **QUICK)
    bands = {name: np.tile(getattr(scene, name), (12, 9)) for name in ("rain", "heat")}
    large = write_raster(tmp_path / "large.tif", bands, tiled=True, nodata=np.nan)
    asked.clear()
    with pytest.warns(UserWarning, match="farther from the samples"):
        maps = found.predict(large)
    assert sum(asked) <= 5000  # to compare it with the assessed target
    asked.clear()
    maps.isel(x=slice(-3, None), y=slice(-3, None)).compute()
    assert 0 < sum(asked) < bands["rain"].size / 4
    asked.clear()
    whole = maps.compute()
    assert sum(asked) == np.isfinite(bands["rain"]).sum()
    with warnings.catch_warnings(action="ignore"):
        drawn = sr.assess(scene.samples, large, label="biomass", model=Ridge(), **QUICK).plot("prediction")
    np.testing.assert_allclose(
        drawn.images[0].get_array().filled(np.nan), whole["prediction"][::2, ::2], 1e-5
    )


def test_a_model_that_is_not_thread_safe_stays_on_this_thread(scene):
    class Shy(Ridge):
        thread_safe = False

        def predict(self, X):
            assert threading.current_thread() is threading.main_thread()
            return super().predict(X)

    found = sr.assess(scene.samples, scene.predictors, label="biomass", model=Shy(), **QUICK)
    assert np.isfinite(found.predict().compute()["low"]).sum() == scene.valid.sum()
    assert found.plot("low").images


def test_the_model_is_the_one_behind_the_map(assessed, saved, points):
    complete = points.dropna()
    expected = assessed.predict()["prediction"].values[complete["row"], complete["col"]]
    assert assessed.model.predict(complete[["rain", "heat"]]) == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(sr.load(saved).model[-1].coef_, assessed.model[-1].coef_)
    assert pickle.loads(pickle.dumps(assessed)).predict(points).equals(assessed.predict(points))


def test_points_come_back_row_for_row_as_they_were(assessed, points):
    given = points.sample(frac=1, random_state=0).to_crs(4326).assign(low="mine")
    cells = assessed.predict(given)
    assert cells.index.equals(given.index)
    assert cells.geometry.equals(given.geometry)
    assert cells.crs == given.crs
    assert (cells["low_input"] == "mine").all()
    assert given["rain"].isna().any()
    maps = assessed.predict().compute()
    for name in AMOUNTS:
        np.testing.assert_allclose(cells[name], maps[name].values[given["row"], given["col"]], atol=1e-4)


def test_a_table_is_read_as_the_assessed_one_was(scene, points):
    def as_table(layer):
        return pd.DataFrame(layer.drop(columns="geometry")).assign(e=layer.geometry.x, n=layer.geometry.y)

    samples = as_table(scene.plots).assign(rain=scene.rain[scene.at], heat=scene.heat[scene.at])
    target = as_table(points).fillna(-9999)
    stated = {"coords": ("e", "n"), "crs": 32632, "nodata": -9999, "features": ["rain", "heat"]}
    found = sr.assess(samples, target, label="biomass", model="linear", **stated, **QUICK)
    same = found.predict()
    assert same.index.equals(target.index)
    assert same["low"].isna().equals(target["rain"] == -9999)
    assert found.predict(target[::-1]).equals(same[::-1])
    with pytest.raises(sr.InputError, match="no coordinates"):
        found.predict(target[["rain", "heat"]])


def test_a_table_in_degrees_with_dates_and_categories(rng):
    def table(n):
        places = {"lon": rng.uniform(10, 11, n), "lat": rng.uniform(50, 51, n), "wet": rng.random(n)}
        return pd.DataFrame(places).assign(
            soil=rng.choice(["clay", "sand"], n), year=rng.integers(2000, 2010, n)
        )

    samples = table(200).assign(mass=lambda t: 5 * t["wet"] + rng.normal(0, 0.3, 200))
    target = table(300)
    found = sr.assess(samples, target, label="mass", time="year", model="linear", **QUICK)
    assert found.predict(target[:200]).equals(found.predict()[:200])
    with pytest.warns(UserWarning, match="100% of it is from another period"):
        found.predict(target.assign(year=2030))
    refusals = {
        "lacks 'year'": target.drop(columns="year"),
        "both 'clay' and 'Clay'": target.assign(soil="Clay"),
        "categories the same way": target.assign(soil=1),
        "swapped": target.rename(columns={"lon": "lat", "lat": "lon"}),
    }
    for message, new in refusals.items():
        with pytest.raises(sr.InputError, match=message):
            found.predict(new)


def test_arrays_stay_arrays():
    drawn = sr.synthetic.scenario("focusing", n=100)
    found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="linear", **QUICK)
    cells = found.predict(drawn.X_target)
    assert list(cells) == ["x0", "x1", *AMOUNTS]
    assert found.model.predict(drawn.X_target) == pytest.approx(cells["prediction"].to_numpy())
    with pytest.raises(sr.InputError, match="has 4 columns, and the assessed one 2"):
        found.predict(np.tile(drawn.X_target, 2))


def test_a_raster_in_another_crs_keeps_its_grid(assessed, scene):
    degrees = sr.read_stack(scene.predictors).rio.reproject(4326)
    maps = assessed.predict(degrees)
    assert (maps.rio.crs.to_epsg(), maps.rio.shape) == (4326, degrees.rio.shape)
    own = assessed.predict()
    assert float(maps["expected_error"].mean()) == pytest.approx(
        float(own["expected_error"].mean()), rel=0.02
    )


def test_an_area_cuts_the_target(assessed, scene):
    maps = assessed.predict(area=(500_000, 5_000_000, 508_000, 5_003_000))
    assert np.isfinite(maps["low"]).sum() == 30 * 80


def test_classes_give_a_variable_for_each(classified, points):
    maps = classified.predict().compute()
    per_class = [f"{kind}_{name}" for kind in ("probability", "plausible") for name in ("forêt", "grass")]
    own = ["model_probability_forêt", "model_probability_grass"]
    assert list(maps) == [*AMOUNTS[:4], *per_class, "n_plausible", *own]
    assert maps["prediction"].attrs["class_1"] == "forêt"
    cells = classified.predict(points).dropna()
    at = (cells["row"], cells["col"])
    assert (cells["prediction"] == np.where(maps["prediction"].values[at] == 1, "forêt", "grass")).all()
    for name in [*per_class, *own]:
        np.testing.assert_allclose(cells[name], maps[name].values[at], atol=1e-6)


def test_a_dataset_is_written_whole(classified, tmp_path):
    maps = classified.predict().chunk(y=25, x=50)
    lazy.write_dataset(maps, tmp_path / "all.tif")
    np.testing.assert_array_equal(read(tmp_path / "all.tif"), maps.to_dataarray())


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda layer: layer.assign(heat=layer["heat"] + 3), "less like the samples.*differs in heat"),
        (lambda layer: layer.set_geometry(layer.translate(50_000)), "100% of it lies farther"),
        (lambda layer: layer[layer["rain"] > 0.8], "differs in rain.*much higher"),
    ],
)
def test_an_unlike_target_is_named(assessed, points, change, said):
    with pytest.warns(UserWarning, match=f"unlike the one that was assessed: .*{said}"):
        cells = assessed.predict(change(points))
    assert "unlike" in cells.attrs["note"]


def test_a_like_target_is_not(assessed, scene, points):
    for target in (scene.predictors, points, points.dropna().sample(20, random_state=0), points[300:301]):
        assert "note" not in assessed.predict(target).attrs


def test_a_new_fill_value_is_named(assessed, points):
    with pytest.warns(UserWarning) as caught:
        assessed.predict(points.assign(heat=points["heat"].where(points["row"] > 1, -9999)))
    assert "-9999 in the feature 'heat'" in str(caught[0].message)


def test_a_finished_map_answers_at_points_and_for_another_map(scene, points, write_raster, tmp_path):
    legend = {"legend": "1=grass,2=forêt", "compare": False}
    found = sr.assess(scene.samples, label="cover", map_raster=scene.class_map, **legend)
    cells = found.predict(points[["row", "col", "geometry"]]).dropna()
    assert (cells["prediction"] == "forêt").equals(
        pd.Series(scene.mapped[cells["row"], cells["col"]] > 4, cells.index)
    )
    codes = read(scene.class_map)[0]
    changed = codes.copy()
    changed[30:33] = 3 - changed[30:33]
    other = found.predict(write_raster(tmp_path / "other.tif", {"cover": changed}, nodata=np.nan))
    np.testing.assert_array_equal(other["prediction"], changed)
    with pytest.raises(sr.InputError, match="hold 7, which the assessed ones give no meaning"):
        found.predict(write_raster(tmp_path / "odd.tif", {"cover": np.where(codes == 2, 7, codes)}))


def test_bad_input_is_named(assessed, saved, scene, points, write_raster, tmp_path):
    dry = write_raster(tmp_path / "dry.tif", {"Rain": scene.rain, "heat": scene.heat})
    far = Affine.translation(1e5, 0) @ scene.transform
    refusals = {
        "lacks 'heat'.*it has rain": lambda: assessed.predict(points.drop(columns="heat")),
        "lacks 'rain'.*it has Rain, heat": lambda: assessed.predict(dry),
        "no CRS for the new target": lambda: assessed.predict(points.set_crs(None, allow_override=True)),
        "has no model.npz": lambda: sr.load(Path(__file__).parents[1] / "results/format_2").predict(points),
        "none to replace": lambda: assessed.predict(map_raster=scene.map),
        "No cell of the new target": lambda: assessed.predict(area=(far.c, 5e6, far.c + 900, 5e6 + 900)),
        "no map 'hgih' to draw; choose from .*high": lambda: assessed.plot("hgih"),
    }
    for message, call in refusals.items():
        with pytest.raises(sr.InputError, match=message):
            call()


def test_plots_draw_the_map_that_is_named(assessed, classified, saved, tmp_path):
    expected = assessed.predict()["high"]
    for found in (assessed, sr.load(saved)):
        ax = plt.subplots()[1]
        assert found.plot("high", ax=ax) is ax
        np.testing.assert_allclose(ax.images[0].get_array().filled(np.nan), expected, rtol=1e-6)
    grass = classified.predict()["probability_grass"]
    stored = sr.load(classified.save(tmp_path / "classes"))
    np.testing.assert_allclose(stored.plot("probability_grass").images[0].get_array().filled(np.nan), grass)
    bare = sr.load(classified.save(tmp_path / "bare", maps=False))
    assert len(bare.plot("plausible_grass").collections[0].get_offsets()) == len(bare.cells)


def test_axes_may_still_come_first(assessed):
    ax = plt.subplots()[1]
    assert assessed.plot(ax) is ax
    assert assessed.plot(ax=ax) is ax
    assert "RMSE" in ax.get_xlabel()


def test_notebooks_get_html_in_which_the_users_text_stays_text(scene):
    plots = scene.plots.assign(cover=scene.plots["cover"].replace("grass", "<script>a</script>"))
    found = sr.assess(plots, scene.predictors, label="cover", model="linear", **QUICK)
    for result in (found, sr.lcf(plots, by="cover")):
        tags, texts = [], []
        parser = HTMLParser()
        parser.handle_starttag = lambda tag, _, tags=tags: tags.append(tag)
        parser.handle_data = texts.append
        parser.feed(result._repr_html_())
        assert "script" not in tags
        assert "<script>a</script>" in "".join(texts)
    assert f"{found.estimate:.1%}" in found._repr_html_()
