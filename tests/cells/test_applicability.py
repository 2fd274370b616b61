import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

import spatialrisk as sr


@pytest.mark.parametrize(
    "case",
    [
        "categorical_unseen_level",
        "missing_in_target",
        "numeric_no_folds",
        "threshold_capped",
        "weighted_spatial_folds",
    ],
)
def test_equals_cast(case, shared):
    folder = shared / "reference/aoa" / case
    train, target, weights, expected, own = (
        pd.read_csv(folder / f"{name}.csv") for name in ("train", "target", "weights", "expected", "train_di")
    )
    facts, folds = (
        json.loads((folder / "expected.json").read_text()),
        train.pop("fold") if "fold" in train else None,
    )
    found = sr.applicability(
        train, target, importance=dict(weights.to_numpy()), folds=folds, categorical=facts["categorical"]
    )
    unseen = target["cover"] == "wetland" if "cover" in target else False
    assert found.threshold == pytest.approx(facts["threshold"], rel=1e-9)
    np.testing.assert_allclose(found.train_di, own["DI"], 1e-8)
    np.testing.assert_allclose(found.di, expected["DI"], 1e-8)
    np.testing.assert_array_equal(found.lpd, expected["LPD"])
    np.testing.assert_array_equal(found.inside, (expected["AOA"] == 1) & ~np.array(unseen))


def test_equals_brute_force_with_constant_and_reordered_columns(rng):
    X, T = rng.normal(size=(80, 3)), rng.normal(0, 2, (50, 3))
    train, target = (pd.DataFrame(side, columns=list("abc")).assign(flat=1.0) for side in (X, T))
    found, scale = sr.applicability(train, target.iloc[:, ::-1]), X.std(axis=0, ddof=1)
    apart = cdist(T / scale, X / scale) / pdist(X / scale).mean()
    np.testing.assert_allclose(found.di, apart.min(axis=1))
    np.testing.assert_array_equal(found.lpd, (apart < found.threshold).sum(axis=1))


@pytest.mark.parametrize("repeat", ["copy", "same place", "same features"])
def test_a_repeat_is_left_out_with_its_row(repeat, rng):
    plots, target = (pd.DataFrame(rng.random((150, 4)), columns=list("xyab")) for _ in range(2))
    moved = {"copy": [], "same place": ["a", "b"], "same features": ["x", "y"]}[repeat]
    again = plots.assign(**{name: plots[name] + 1e-6 for name in moved})
    once, twice = (sr.applicability(rows, target) for rows in (plots, pd.concat([plots, again])))
    assert twice.threshold == pytest.approx(once.threshold, rel=0.03)
    assert np.mean(twice.inside == once.inside) > 0.98
