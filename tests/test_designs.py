"""The project's sampling designs draw the samples on which its figures were measured."""

import sys

import numpy as np
import pytest

from benchmarks import designs


@pytest.mark.parametrize("area", ["forest", "housing"])
def test_each_design_draws_the_sample_of_the_reference_suite(area, shared, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(shared / "bench"), *sys.path])
    import tasks

    reference = getattr(tasks, area)()
    population = designs.Population.of(reference)
    for design in designs.DESIGNS:
        expected = tasks.draw(reference, design, np.random.default_rng(3), 200)
        sample, target = designs.draw(population, design, 200, np.random.default_rng(3))
        assert list(sample) == list(expected.source.index), design
        assert list(target) == list(expected.target.index), design
