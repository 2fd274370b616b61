"""Where to sample next."""

from __future__ import annotations

import os
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geodata.areas import within
from spatialrisk.geodata.crs import Plane, fallback_crs, reprojected
from spatialrisk.geodata.layers import as_polygons, coordinates
from spatialrisk.risk.placement import choose_cells
from spatialrisk.workflows.assessment import Assessment, load

MOST_SUGGESTIONS = 2000


def suggest_samples(
    assessment: Assessment | str | os.PathLike[str], *, n: int = 30, area: Any = None, crs: Any = None
) -> gpd.GeoDataFrame:
    """The `n` target cells, best first, whose labels would most reduce the estimate's uncertainty.

    assessment: the result of `assess`, or its folder.
    area: polygons that can be reached; `crs` is theirs, if they have none.

    `variance_reduction` is the modelled share of the estimate's variance gone with that many labels.
    """
    found = assessment if isinstance(assessment, Assessment) else load(assessment)
    if not (isinstance(n, int | np.integer) and 1 <= n <= MOST_SUGGESTIONS):
        raise InputError(f"--n must be a whole number from 1 to {MOST_SUGGESTIONS:,}, not {n}.")
    cells, xy, known = found.cells, coordinates(found.cells), coordinates(found.samples)
    if not (np.isfinite(xy).all() and np.isfinite(known).all()):
        raise InputError(
            "The samples or the target have no coordinates, so no place can be suggested; assess again "
            "with --coords."
        )
    plane = Plane.around(cells.crs, xy)
    allowed = ~(
        cells.geometry.duplicated() | cells.geometry.to_wkb().isin(found.samples.geometry.to_wkb())
    ).to_numpy()
    if area is not None:
        outline = as_polygons(area, "the area")
        outline = reprojected(
            outline, fallback_crs({"the results": cells, "the area": outline}, crs), cells.crs, "the area"
        )
        allowed &= within(shapely.union_all(outline.make_valid().values), xy, plane)
    if allowed.sum() < n:
        raise InputError(
            f"Only {allowed.sum():,} of the target's {len(cells):,} sampled cells are unlabelled and in "
            f"the area, fewer than {n}; "
            "lower --n, enlarge --area, or check its CRS."
        )
    spaces = (
        [plane.metric(known), found.sample_space.to_numpy(float)],
        [plane.metric(xy), found.cell_space.to_numpy(float)],
    )
    picks, gone = choose_cells(
        *spaces, cells["expected_loss"].to_numpy(), allowed, n, np.random.default_rng(found.seed)
    )
    chosen = cells.iloc[picks][["expected_error", "dissimilarity", "applicability", "geometry"]].reset_index(
        drop=True
    )
    return chosen.assign(rank=np.arange(1, n + 1), variance_reduction=gone)
