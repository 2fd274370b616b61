"""Open a saved result."""

from __future__ import annotations

from pathlib import Path

from spatialrisk.arguments import Model, PathLike
from spatialrisk.conclusion.species import load_species
from spatialrisk.declarations.assessing import LOAD
from spatialrisk.results.assessment import Assessment, load_assessment
from spatialrisk.results.species import SpeciesMap, is_species_folder


@LOAD.documents
def load(path: PathLike, model: str | Model | None = None) -> Assessment | SpeciesMap:
    """Open an assessment or a species' map again. No code is run from the folder.

    Example:
        >>> import spatialrisk as sr
        >>> drawn = sr.synthetic.scenario("focusing", n=100)
        >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
        >>> len(sr.load(found.save("results", maps=False)).predict(drawn.X_target[:5]))
        5
    """
    if is_species_folder(path):
        return load_species(Path(path).expanduser().resolve(), model)
    return load_assessment(path, model)
