"""The samples' predictors: their own columns, the target's rasters, or those of another date."""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter

import spatialrisk as sr


def with_own(field, a, b):
    return field.plots.assign(a=a.flat[field.at], b=b.flat[field.at])


def mapped_mean(found):
    return found.totals["mapped"][0]


@pytest.fixture
def warmed(field):
    """What the linear model of today's samples maps where `a` is 3 higher."""
    return 50 + 10 * (field.a.mean() + 3) + 2 * field.b.mean()


@pytest.mark.parametrize(
    "change", ["offset", "small offset", "unit", "slope", "another band", "another date", "a third"]
)
def test_columns_that_differ_from_the_rasters_are_refused(change, field, quick, rng):
    a = {
        "offset": field.a + 3,
        "small offset": field.a + 0.3,
        "unit": field.a * 10,
        "slope": field.a * 1.15,
        "another band": field.b,
        "another date": rng.normal(size=(30, 30)),
        "a third": field.a + 5 * (np.arange(30) < 10),
    }[change]
    rasters = field.raster("p", a=field.a, b=field.b)
    for samples in (with_own(field, a, field.b), with_own(field, a, field.b).drop(columns="b")):
        with pytest.raises(sr.InputError, match=r"column 'a' differs .* to columns, .* to rasters"):
            quick(samples, rasters)


def test_rounding_interpolation_and_dates_are_no_contradiction(field, quick):
    rasters = field.raster("p", a=field.a, b=np.floor(10 * field.b))
    blended = (field.a + uniform_filter(field.a, 3)) / 2
    for a in (field.a.round(1), field.a.astype("float32"), blended):
        assert quick(with_own(field, a, 10 * field.b), rasters).n_samples == 150
    dated = with_own(field, field.a + 3, field.b).assign(year=[2001, 2002] * 75)
    assert quick(dated, rasters, time="year").n_samples == 150


def test_either_side_can_be_chosen(field, quick, warmed):
    samples = with_own(field, field.a, field.b)
    warm = field.raster("warm", a=field.a + 3, b=field.b)
    assert mapped_mean(quick(samples, warm, sample_values="columns")) == pytest.approx(warmed, abs=1.5)
    assert mapped_mean(quick(samples, warm, sample_values="rasters")) == pytest.approx(field.v.mean(), abs=1)
    with pytest.raises(sr.InputError, match="give only one"):
        quick(samples, warm, sample_values="columns", sample_predictors=warm)


def test_a_scenario_is_mapped_by_a_model_of_the_present(field, quick, warmed, roles):
    now = field.raster("now", b=field.b, a=field.a)
    warm = field.raster("warm", a=field.a + 3, b=field.b)
    found = quick(field.plots, warm, sample_predictors=now)
    assert mapped_mean(found) == pytest.approx(warmed, abs=1.5)
    assert found.verdict == "unreliable"
    assert roles(found, "now.tif") == {"a": "feature", "b": "feature"}
    with pytest.warns(UserWarning, match="sample_predictors="):
        predicted = quick(field.plots, now).predict(warm)
    np.testing.assert_allclose(found.predict()["prediction"], predicted["prediction"], rtol=1e-5)
    points = field.cells.assign(a=field.cells["a"] + 3)
    of_points = quick(field.plots, points, sample_predictors=now, crs=32632)
    assert mapped_mean(of_points) == pytest.approx(mapped_mean(found))


def test_files_of_two_dates_are_paired_only_where_names_and_order_agree(field, quick, warmed):
    def files(year, **bands):
        return [field.raster(f"{name}_{year}", **{"": values}) for name, values in bands.items()]

    now = files(2020, heat=field.a, rain=field.b)
    warm = files(2070, heat=field.a + 3, rain=field.b)
    found = quick(field.plots, warm, sample_predictors=now)
    assert mapped_mean(found) == pytest.approx(warmed, abs=1.5)
    assert "heat_2020 for heat_2070" in " ".join(found.notes)
    with pytest.raises(sr.InputError, match="lack 'heat_2070'"):
        quick(field.plots, warm, sample_predictors=now[::-1])


def test_a_finished_map_keeps_its_own_cells_beside_coarser_predictors(field, quick, write_raster, tmp_path):
    mapped = field.v + field.b
    path = field.raster("map", m=mapped)
    coarse = write_raster(tmp_path / "coarse.tif", {"a": field.a[::5, ::5]}, field.grid @ field.grid.scale(5))
    found = quick(field.plots, coarse, map_raster=path)
    assert mapped_mean(found) == pytest.approx(mapped.mean())
    np.testing.assert_allclose(found.predict()["prediction"], mapped, rtol=1e-6)
    np.testing.assert_allclose(found.predict(coarse)["prediction"], mapped, rtol=1e-6)
