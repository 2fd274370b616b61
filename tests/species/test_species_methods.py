import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score, roc_curve

import spatialrisk as sr
from spatialrisk.species.ensemble import _ridge_logistic
from spatialrisk.species.records import resampled
from spatialrisk.species.scores import boyce_index, placements, usual_thresholds


@pytest.fixture
def scores(rng):
    """At presences, and at weighted other rows, with ties."""
    return rng.beta(3, 2, 80).round(2), rng.beta(2, 3, 500).round(2), rng.random(500)


def test_the_auc_and_the_best_threshold_are_scikit_learns(scores):
    present, others, weights = scores
    y = np.repeat([1, 0], [80, 500])
    arguments = {
        "y_true": y,
        "y_score": np.append(present, others),
        "sample_weight": np.append(y[:80], weights),
    }
    assert placements(*scores).mean() == pytest.approx(roc_auc_score(**arguments))
    false, true, cuts = roc_curve(**arguments)
    assert usual_thresholds(*scores)["max_sss"] == cuts[np.argmax(true - false)]


def test_the_boyce_index_window_by_window(rng):
    others = rng.random(2000)
    present = rng.choice(others, 60, p=others / others.sum())
    width = np.ptp(others) / 10
    ratios = []
    for low in np.linspace(others.min(), others.max() - width, 101):
        observed, expected = (
            np.mean((each >= low) & (each <= low + width + 1e-12)) for each in (present, others)
        )
        if not ratios or observed / expected != ratios[-1]:
            ratios.append(observed / expected)
    expected = spearmanr(ratios, range(len(ratios))).statistic
    assert boyce_index(present, others, np.ones(2000)) == pytest.approx(expected)
    assert boyce_index(1 - present, others, np.ones(2000)) < -0.7


def test_a_systematic_sample_counts_each_row_by_its_weight(rng):
    weights = rng.exponential(size=50) * (rng.random(50) < 0.8)
    counts = np.bincount(resampled(weights, 400, rng), minlength=50)
    assert np.abs(counts - 400 * weights / weights.sum()).max() < 1


def test_the_ridge_regression_is_the_most_probable_one(rng):
    terms = rng.normal(size=(300, 6)) * 3
    ones = 1.0 * (terms[:, 0] + rng.normal(size=300) > 3)
    zeros = rng.random(300)

    def cost(coefficients):
        linear = terms @ coefficients
        return (ones + zeros) @ np.logaddexp(0, linear) - ones @ linear + coefficients @ coefficients / 2

    found = _ridge_logistic(terms, ones, zeros, 0 * ones, np.zeros(6))
    assert cost(found) == pytest.approx(minimize(cost, np.zeros(6)).fun, abs=0.01)


@pytest.mark.parametrize("count", [8, 12, 40, 120])
def test_maxent_agrees_with_maxnet(count, root):
    """`maxnet.R` made the table, with each kind of feature that these numbers of presences bring."""
    cells = pd.read_csv(root / "tests/species/maxnet.csv")
    features = cells[["heat", "rain", "soil"]]
    found = sr.map_species(features[cells["order"] <= count], features, model="maxent")
    np.testing.assert_allclose(found.predict()["suitability"], cells[f"maxnet_{count}"], atol=0.015)
