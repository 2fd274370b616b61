"""Run by test_r.py, in a process that can find R."""

import numpy as np
import pandas as pd
import pytest
from rpy2 import robjects
from sklearn.linear_model import LinearRegression

import spatialrisk as sr
from spatialrisk import rbridge

QUICK = {"label": "biomass", "compare": False, "max_refits": 4}


def test_lm_equals_scikit_learn_with_maps(scene, tmp_path):
    ours, theirs = (
        sr.assess(scene.plots, scene.predictors, model=model, **QUICK)
        for model in (LinearRegression(), rbridge.RModel("lm"))
    )
    assert theirs.estimate == pytest.approx(ours.estimate, rel=1e-5)
    assert float(
        sr.read_stack(theirs.save(tmp_path / "out") / "prediction.tif")["prediction"].mean()
    ) == pytest.approx(ours.cells["prediction"].mean())


def test_r_models_are_ranked_and_a_failing_one_is_reported(scene):
    candidates = {
        "ranger": rbridge.RModel(options={"num.trees": 30}),
        "broken": rbridge.RModel("function(x, y) stop('no luck')"),
    }
    table = sr.select_models(
        candidates, scene.plots, scene.predictors, label="cover", metric="brier", max_refits=4
    )
    assert 0 < table.loc["ranger", "estimate"] < 0.2
    assert "no luck" in table.loc["broken", "error"]


def test_layers_and_rasters_go_both_ways(scene, tmp_path):
    plots = scene.plots[:3].assign(
        kind=pd.Categorical(["b", None, "a"]), day=pd.Timestamp("2020-02-03"), seen=True, gap=np.nan
    )
    stack = sr.read_stack(scene.predictors)
    for name, value in (("plots", plots), ("stack", stack)):
        rbridge.write_rds(value, tmp_path / f"{name}.rds")
    back = rbridge.read_rds(tmp_path / "plots.rds")
    assert (back.crs, "sf" in rbridge.to_r(plots).rclass) == (plots.crs, True)
    assert back[plots.columns].astype(str).equals(plots.astype(str))
    np.testing.assert_array_equal(rbridge.read_rds(tmp_path / "stack.rds")["rain"], scene.rain)


def test_a_metric_of_the_embedded_r(scene):
    rbridge.expose()
    robjects.globalenv["plots"] = rbridge.to_r(scene.plots)
    found = robjects.r(
        f'sr_assess(plots, "{scene.predictors}", label = "biomass", model = "linear", compare = FALSE, '
        "max_refits = 4, metric = function(y, predicted) abs(y - predicted))$naive"
    )
    expected = sr.assess(scene.plots, scene.predictors, model="linear", metric="mae", **QUICK)
    assert found[0] == pytest.approx(expected.naive)


def test_functions_in_the_embedded_r(scene):
    assert "sr_assess" in rbridge.expose()
    robjects.globalenv["plots"], robjects.globalenv["stack"] = (
        rbridge.to_r(scene.plots),
        rbridge.to_r(sr.read_stack(scene.predictors)),
    )
    found = robjects.r(
        'sr_assess(plots, stack, label = "biomass", model = "linear", '
        "compare = FALSE, max_refits = 4)$estimate"
    )
    assert found[0] == pytest.approx(
        sr.assess(scene.plots, scene.predictors, model="linear", **QUICK).estimate
    )
    assert "Too few points" in robjects.r("tryCatch(sr_lcf(plots[1:3, ]), error = conditionMessage)")[0]
