import numpy as np
import pandas as pd
import pytest

import spatialrisk as sr


@pytest.fixture(scope="session")
def places():
    """Rows spread evenly over the unit square, with two features that have nothing to do with the place."""

    def draw(rng, n, **columns):
        return pd.DataFrame(rng.random((n, 4)), columns=["x", "y", "a", "b"]).assign(**columns)

    return draw


@pytest.fixture(scope="session")
def assess_errors():
    """Assess a map whose error at each sample is `errors`. It is quick, since nothing is refitted."""

    def assess(samples, target, errors, **options):
        guess = samples.get("guess", 0.0)
        settings = {"features": ["a", "b"], "compare": False, "threshold_folds": "random"} | options
        samples = samples.assign(guess=guess, value=guess + np.asarray(errors))
        return sr.assess(samples, target, label="value", predicted="guess", task="regression", **settings)

    return assess
