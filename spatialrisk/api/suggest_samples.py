"""Where to sample next."""

from __future__ import annotations

import warnings

import geopandas as gpd
import numpy as np

from spatialrisk.arguments import AreaLike, CRSLike, PathLike
from spatialrisk.declarations.sampling import SUGGEST_SAMPLES
from spatialrisk.errors import InputError
from spatialrisk.geo.areas import within
from spatialrisk.geo.crs import Plane
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.layers.polygons import read_area
from spatialrisk.results.assessment import Assessment, load_assessment
from spatialrisk.results.lookup import labelled_in
from spatialrisk.sampling.placement import choose_cells
from spatialrisk.study.design.sheet import TARGET_ROW

MOST_SUGGESTIONS = 2000
NOT_A_DESIGN = (
    "Suggested points are not part of a probability design: they have no design weight, and cannot join a "
    "probability sample or go to verify. To extend one, draw another with sample (design_sample)."
)


@SUGGEST_SAMPLES.documents
def suggest_samples(
    assessment: Assessment | PathLike,
    *,
    n: int = 30,
    area: AreaLike | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
) -> gpd.GeoDataFrame:
    """The target's cells whose labels would most reduce the estimate's uncertainty.

    They are no probability sample, and a design-based `assessment` gives a warning that says so.

    Returns:
        Points, the best first. `variance_reduction` is the modelled share of the estimate's variance that is
        gone with that many labels.

    Example:
        >>> import pandas as pd, spatialrisk as sr
        >>> cells = pd.DataFrame(np.random.default_rng(0).random((400, 3)), columns=["x", "y", "depth"])
        >>> found = sr.assess(cells[:60], cells[["x", "y"]], label="depth", model="knn", compare=False)
        >>> list(sr.suggest_samples(found, n=3)["rank"])
        [1, 2, 3]
    """
    found = assessment if isinstance(assessment, Assessment) else load_assessment(assessment)
    if not (isinstance(n, int | np.integer) and 1 <= n <= MOST_SUGGESTIONS):
        raise InputError(f"n= must be a whole number from 1 to {MOST_SUGGESTIONS:,}, not {n}.")
    if "design" in found.table.index:
        warnings.warn(NOT_A_DESIGN, stacklevel=2)
    cells = found.cells
    cell_xy = coordinates(cells)
    sample_xy = coordinates(found.samples)
    if not (np.isfinite(cell_xy).all() and np.isfinite(sample_xy).all()):
        raise InputError(
            "The samples or the target have no coordinates, so no place can be suggested; assess again "
            "with coords=."
        )
    plane = Plane.around(cells.crs, cell_xy)
    points = cells.filter([TARGET_ROW]).assign(x=cell_xy[:, 0], y=cell_xy[:, 1])
    allowed = ~(labelled_in(found).holds(points) | cells.geometry.duplicated().to_numpy())
    if area is not None:
        allowed &= within(read_area(area, cells, crs, encoding), cell_xy, plane)
    if allowed.sum() < n:
        raise InputError(
            f"Only {allowed.sum():,} of the target's {len(cells):,} sampled cells are unlabelled and in the "
            f"area, fewer than {n}; lower n=, enlarge area=, or check its CRS."
        )
    picks, gone = choose_cells(
        samples=[plane.metric(sample_xy), found.sample_space.to_numpy(float)],
        cells=[plane.metric(cell_xy), found.cell_space.to_numpy(float)],
        expected=cells["expected_loss"].to_numpy(),
        allowed=allowed,
        n=n,
        rng=np.random.default_rng(found.seed),
    )
    chosen = cells.iloc[picks][["expected_error", "dissimilarity", "applicability", "geometry"]]
    return chosen.reset_index(drop=True).assign(rank=np.arange(1, n + 1), variance_reduction=gone)
