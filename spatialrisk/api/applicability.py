"""Where the target resembles the training samples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    LayerLike,
    NodataLike,
    PairsLike,
    RasterLike,
    TargetLike,
    as_seed,
)
from spatialrisk.cells.applicability import ApplicabilityModel
from spatialrisk.cells.mapping import APPLICABILITY
from spatialrisk.declarations.patterns import FIND_APPLICABILITY
from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import is_layer
from spatialrisk.io.output.destinations import files_named
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.registry import SPLITTERS
from spatialrisk.results.applicability import Applicability
from spatialrisk.scans.writer import Mapper, Output, map_layer
from spatialrisk.study.columns.values import as_numbers
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.study.request import Request
from spatialrisk.study.schema import Schema
from spatialrisk.study.study import Study, read_study
from spatialrisk.validation.plan import named_folds
from spatialrisk.validation.splitter import joined, row_codes


@FIND_APPLICABILITY.documents
def applicability(
    train: LayerLike,
    target: TargetLike,
    *,
    importance: PairsLike | None = None,
    folds: str | ArrayLike | None = None,
    categorical: Sequence[str] = (),
    sample_predictors: RasterLike | Sequence[RasterLike] | None = None,
    sample_values: str | None = None,
    features: Sequence[str] | None = None,
    label: str | None = None,
    area: AreaLike | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
) -> Applicability:
    """The dissimilarity index, area of applicability and local point density (Meyer and Pebesma 2021).

    Example:
        >>> train = pd.DataFrame({"rain": [1.0, 2, 3, 4]})
        >>> applicability(train, pd.DataFrame({"rain": [2.5, 9]})).inside
        array([ True, False])
    """
    weights = None if importance is None else _read_importance(importance, encoding)
    if features is None and weights and is_layer(target):
        features = list(weights)
    column = folds if isinstance(folds, str) and folds not in SPLITTERS else None
    request = Request.of(locals(), labelled=False, folds=column)
    inputs = open_inputs(train, target, request)
    study = read_study(inputs, request, seed=as_seed(random_state), least=2)
    missing = [name for name in study.schema.features if weights and name not in weights]
    if missing:
        raise InputError(
            f"There is no importance for {', '.join(missing)}; give every feature one, or name the features."
        )
    labels, source = _fold_labels(folds, study)
    model = ApplicabilityModel(
        study.samples.features, categorical=study.schema.categorical, importance=weights, folds=labels
    )
    mapper = Mapper(
        measure=partial(_measure, study.schema, model),
        outputs=APPLICABILITY | {"lpd": Output(BandFormat("int32", nodata=-1))},
        width=study.width,
    )
    return Applicability(
        layer=map_layer(study.target, mapper),
        threshold=model.threshold,
        train_di=model.train_di,
        folds=source,
        _study=study,
        _mapper=mapper,
        _files=(*study.files, *files_named(importance)),
    )


def _measure(
    schema: Schema, model: ApplicabilityModel, table: pd.DataFrame, xy: np.ndarray | None
) -> pd.DataFrame:
    return model.measure(schema.rows(table, xy).features)


def _read_importance(importance: PairsLike, encoding: str | None) -> Mapping[str, float]:
    values = as_numbers(
        pd.Series(read_pairs(importance, "importance", encoding=encoding), name="importance"), "importance="
    )
    if not ((values >= 0).all() and values.any()):
        raise InputError("Importances must be 0 or more, and not all 0; set negative ones to 0.")
    return values.to_dict()


def _fold_labels(folds: Any, study: Study) -> tuple[np.ndarray, str]:
    if folds is None:
        # A row's own repeat is at distance 0, and would make the threshold 0.
        repeats = joined(study.units, row_codes(study.X))
        return repeats if repeats.any() else np.arange(len(repeats)), "leave-one-out"
    if isinstance(folds, str) and folds not in study.layer:
        return named_folds(folds, study).labels, folds
    if isinstance(folds, str):
        labels = study.used[folds].to_numpy()
    elif np.shape(folds) == (study.layer.index.max() + 1,):
        labels = np.asarray(folds)[study.used.index]
    else:
        raise InputError(
            "folds= must hold a fold label for each training row, or name a column, knndm, blocks or random."
        )
    if pd.isna(labels).any():
        raise InputError("Some training rows have no fold; give each a fold label.")
    return labels, "the given"
