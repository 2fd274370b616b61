import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from spatialrisk.models.fitting import Fitted, make_model
from spatialrisk.models.forest import Forest
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.trees.cart import grow_forest
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.tasks.regression.task import Regression


def table(rng, n):
    return pd.DataFrame(
        {
            "height": rng.normal(size=n),
            "north": 5e6 + rng.random(n) * 20,  # single precision rounds these to halves
            "count": rng.integers(0, 9, n),
            "soil": rng.choice([1, 5, 7], n),
        }
    )


def test_the_regression_forest_predicts_what_scikit_learn_does(rng):
    X, new = table(rng, 300), table(rng, 9000)
    fitted = Fitted.fit(
        make_model("forest", Regression(), categorical=["soil"], n=300, seed=0),
        Rows(X),
        X.sum(axis=1) % 7,
        Regression(),
    ).for_many_rows()
    assert fitted.forest is not None
    np.testing.assert_allclose(fitted.predict(Rows(new)).values, fitted.model.predict(new), rtol=1e-13)


def test_the_classifying_forest_predicts_what_scikit_learn_does(rng):
    X, new, classes = table(rng, 300), table(rng, 5000), np.array(["bog", "fen", "heath", "moor"])
    task = Classification(classes)
    model = make_model("forest", task, categorical=["soil"], n=300, seed=0)
    fitted = Fitted.fit(model, Rows(X), rng.choice([0, 2, 3], 300), task).for_many_rows()
    found = fitted.predict(Rows(new))
    assert fitted.forest is not None
    np.testing.assert_array_equal(classes[found.values], fitted.model.predict(new))
    np.testing.assert_array_equal(found.probabilities[:, [0, 2, 3]], fitted.model.predict_proba(new))


@pytest.mark.parametrize("least", [1, 3])
@pytest.mark.parametrize("kind", [DecisionTreeRegressor, DecisionTreeClassifier])
def test_a_grown_tree_equals_scikit_learns(kind, least, rng):
    """With one feature nothing is left to chance, and unequal counts break the ties between cuts."""
    X = rng.integers(0, 150, (400, 1)).astype(float)
    y = np.sin(X[:, 0] / 9) + rng.normal(size=400)
    counts = rng.random(400) * (rng.random(400) < 0.7)
    classes = kind is DecisionTreeClassifier
    y = np.digitize(y, [-1, 0, 1]) if classes else y
    outputs, values = (y, np.ones(400)) if classes else (np.zeros(400), y)
    nodes, means = grow_forest(
        X, outputs=outputs, values=values, counts=counts[None], tried=1, least=least, rng=rng
    )
    tree = kind(min_samples_leaf=least).fit(X, y, sample_weight=counts)
    grid = np.arange(-1, 151, 0.25)[:, None]
    expected = tree.predict_proba(grid) if classes else tree.predict(grid)[:, None]
    np.testing.assert_allclose(means[nodes.leaves(grid)[0]], expected, atol=1e-12)


@pytest.mark.parametrize("task", [Regression(), Classification(np.array(["ash", "elm", "oak"], object))])
def test_a_grown_forest_differs_from_scikit_learns_as_another_seed_does(task, rng):
    X = pd.DataFrame(rng.normal(size=(900, 8))).add_prefix("x").assign(flat=1.0, soil=rng.integers(0, 4, 900))
    y = (X["x0"] + X["x1"] * X["x2"] + (X["soil"] == 2) + rng.normal(size=900)).to_numpy()
    y = 1e6 + y if isinstance(task, Regression) else np.digitize(y, [-0.5, 1])

    def predicted(fit, seed):
        model = make_model("forest", task, categorical=["soil"], n=300, seed=seed)
        found = fit(model.variant(n_estimators=300), Rows(X[:300]), y[:300], task)
        assert isinstance(found.model, Forest) == (fit == Fitted.refit)
        at_rest = found.predict(Rows(X[300:]))
        return at_rest.values if at_rest.probabilities is None else at_rest.probabilities

    theirs = predicted(Fitted.fit, 0)
    by_seed = np.mean((predicted(Fitted.fit, 1) - theirs) ** 2)
    assert np.mean((predicted(Fitted.refit, 0) - theirs) ** 2) == pytest.approx(by_seed, rel=0.25)
