import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def field():
    """Samples and cells. The counts tie often, which leaves a tree many equally good cuts."""
    rng = np.random.default_rng(7)
    cells = pd.DataFrame(rng.random((240, 4)) * [1000, 1000, 1, 1], columns=["x", "y", "rain", "heat"])
    mean = 4 + 12 * cells["rain"] + 3 * np.sin(cells["x"] / 150) + 4 * cells["heat"] ** 2
    samples = cells.assign(mass=rng.poisson(mean).astype(float), w=rng.lognormal(size=240))[:90]
    samples["cover"] = np.where(samples["mass"] > 11, "wood", "grass")
    return samples, cells[90:]
