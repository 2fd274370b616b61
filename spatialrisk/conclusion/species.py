"""From occurrences to a species' map with its figures."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.cells.applicability import ApplicabilityModel
from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE
from spatialrisk.io.output.manifest import read_manifest
from spatialrisk.models.fitting import is_thread_safe
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.registry import MODELS, SPECIES_MODELS, THRESHOLDS, choice
from spatialrisk.results.species import SPECIES_FOLDER, SpeciesMap
from spatialrisk.results.species_cells import Setting
from spatialrisk.results.storage.arrays import MODEL_FILE, read_arrays
from spatialrisk.results.storage.folder import StoredRun
from spatialrisk.results.training import check_same_model
from spatialrisk.risk.verdict import CAUTION, Doubt, decide
from spatialrisk.species.cells import SpeciesSurface, applicability_of
from spatialrisk.species.classifier import Classifiers
from spatialrisk.species.ensemble import Ensemble
from spatialrisk.species.estimate import Evidence, doubts_of_estimate
from spatialrisk.species.fit import FOLDS, SpeciesFit
from spatialrisk.species.maxent import Maxent
from spatialrisk.species.ranges import Ground
from spatialrisk.species.records import EFFORT, TARGET_GROUP, Learner, Records
from spatialrisk.species.scores import boyce_index, resampled_thresholds
from spatialrisk.study.occurrences import Occurrences, describe
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.weights.base import effective_size

_LEARNERS: dict[str, Learner] = {"ensemble": Ensemble.fit, "maxent": Maxent.fit}
_CELLS = 10_000  # of the background
_LEAST_SITES = 10  # where people looked without finding the species
_FEW_SPECIES = 7  # no smaller target group was measured
_UNVISITED = 0.1  # of the presences
_OWN = "given"  # the rule of a threshold that is a number


@dataclass(frozen=True, kw_only=True)
class Choices:
    learner: Learner
    name: str | None  # of the model, unless it is a user's own
    model: str  # in words
    thread_safe: bool
    threshold: str | float
    level: float

    @classmethod
    def of(cls, model: Any, threshold: str | float, level: float) -> Choices:
        if isinstance(threshold, str) and threshold.replace(".", "", 1).isdecimal():  # as a command gives it
            threshold = float(threshold)
        if not isinstance(threshold, Real):
            threshold = choice(threshold, THRESHOLDS, "threshold")
        elif not 0 < threshold < 1:
            raise InputError(f"threshold= is a suitability, so it must lie between 0 and 1, not {threshold}.")
        titles = SPECIES_MODELS | {name: row.title for name, row in MODELS.items() if not row.spatial}
        name = None
        title = "your own classifier"
        learner: Learner = partial(Classifiers.fit, model=model, task=Classification(np.arange(2)))
        if model is None or isinstance(model, str):
            name = choice(model or "ensemble", titles, "model")
            title = titles[name]
            learner = _LEARNERS.get(name, learner)
        return cls(
            learner=learner,
            name=name,
            model=title,
            thread_safe=is_thread_safe(model),
            threshold=threshold,
            level=level,
        )


def _lost(records: pd.DataFrame) -> str:
    causes = describe(records)
    return f" (left out: {causes})" if causes else ""


@dataclass(frozen=True, kw_only=True)
class Landscape:
    """What all the species of a job share."""

    occurrences: Occurrences
    setting: Setting
    sites: np.ndarray
    rows: Rows
    effort: np.ndarray
    correction: str | None
    applicability: ApplicabilityModel
    outside_share: float

    @classmethod
    def of(cls, occurrences: Occurrences, group: pd.DataFrame | None) -> Landscape:
        """`group` holds the records that show where people looked, if any do."""
        study = occurrences.study
        sites = np.unique(occurrences.used["site"])
        cells = np.arange(len(study.cells))
        effort = np.zeros(len(sites))
        correction = None
        if occurrences.effort:
            at_cells = occurrences.effort[1]
            correction = EFFORT
            if not at_cells.any() or effective_size(at_cells) < _LEAST_SITES:
                raise InputError(
                    "The effort is 0 or missing in nearly all of the target; check effort= and its CRS."
                )
        else:
            cells = subsample(cells, _CELLS, np.random.default_rng(study.seed))
            at_cells = np.full(len(cells), float(group is None))
        if group is not None:
            # A site with more species had more looking. One that the group lacks still had some.
            effort = group["site"].value_counts().reindex(sites, fill_value=1).to_numpy(float)
            correction = TARGET_GROUP
        parts = (study.samples[sites], study.cells[cells])
        xy = None if study.samples.xy is None else np.vstack([part.places() for part in parts])
        rows = Rows(pd.concat([part.features for part in parts], ignore_index=True), xy)
        effort = np.append(effort, at_cells)
        applicability = applicability_of(rows, len(sites), effort, study.schema.categorical, study.seed)
        return cls(
            occurrences=occurrences,
            setting=Setting.of(occurrences),
            sites=sites,
            rows=rows,
            effort=effort,
            correction=correction,
            applicability=applicability,
            outside_share=float(1 - applicability.locate(study.cells.features)["applicability"].mean()),
        )

    def records(self, own: pd.DataFrame) -> Records:
        """`own` holds all of one species' records, also those that are left out."""
        is_cell = np.arange(len(self.rows)) >= len(self.sites)
        present = np.zeros(len(self.rows), bool)
        present[~is_cell] = np.isin(self.sites, own["site"][own["cause"] == ""])
        if present.sum() < FOLDS:
            cells = "cell has" if present.sum() == 1 else "cells have"
            raise InputError(
                f"Too few records: {present.sum()} {cells} one{_lost(own)}, and at least {FOLDS} are needed."
            )
        records = Records(
            rows=self.rows,
            categorical=self.occurrences.study.schema.categorical,
            present=present,
            is_cell=is_cell,
            effort=self.effort,
            correction=self.correction,
        )
        n_others = np.count_nonzero(records.elsewhere)
        if n_others < _LEAST_SITES and self.correction != TARGET_GROUP:
            raise InputError(f"The target has only {n_others} cells; give a larger one.")
        if n_others < _LEAST_SITES:
            raise InputError(
                f"The target group has {n_others} usable sites without this "
                f"species{_lost(self.occurrences.layer.drop(own.index))}, and at least {_LEAST_SITES} are "
                "needed. Give records of other species that the same people collect, from within the target."
            )
        return records

    def doubts(self, records: Records) -> list[Doubt]:
        doubts = list(self.occurrences.study.suspects)
        used = self.occurrences.used
        if self.correction == TARGET_GROUP and 1 < (count := used["species"].nunique()) < _FEW_SPECIES:
            reason = (
                f"The target group has only {count} species, so it shows their habitats as much as where "
                "people looked, and the AUC may be too high. Add more species that the same people collect."
            )
            doubts.append(Doubt(CAUTION, reason))
        if self.occurrences.effort:
            at_presences = self.occurrences.effort[0][self.sites[records.present[: len(self.sites)]]]
            if (share := np.mean(at_presences <= 0)) > _UNVISITED:
                reason = f"{share:.0%} of the presences lie where the effort is 0; check that it is theirs."
                doubts.append(Doubt(CAUTION, reason))
        return doubts


def map_one(landscape: Landscape, own: pd.DataFrame, choices: Choices) -> SpeciesMap:
    study = landscape.occurrences.study
    records = landscape.records(own)
    fit = SpeciesFit.of(records, choices.learner, study.seed)
    evidence = Evidence.of(fit)
    estimate, low, high = evidence.survey_auc(choices.level)
    at_presences = fit.held_out[records.present]
    cuts = resampled_thresholds(at_presences, fit.held_out, records.elsewhere, study.seed)
    rule = choices.threshold if isinstance(choices.threshold, str) else _OWN
    if not isinstance(choices.threshold, str):
        cuts[rule] = np.array([choices.threshold], float)
    hectares = study.target.square_metres and study.target.square_metres / HECTARE
    ground = Ground(hectares=hectares, n_cells=study.target.size, level=choices.level)
    doubts = [*landscape.doubts(records), *doubts_of_estimate(records, evidence, landscape.outside_share)]
    verdict = decide(
        doubts,
        otherwise="The records are many, the map allows for where people looked, and the interval is narrow.",
    )
    names = own["species"].dropna()
    return SpeciesMap(
        species=str(names.iloc[0]) if len(names) else None,
        estimate=estimate,
        interval=(low, high),
        level=choices.level,
        verdict=verdict.word,
        reasons=verdict.reasons,
        naive=float(fit.placements(1.0 * records.is_cell).mean()),
        held_out_auc=evidence.auc,
        boyce=boyce_index(at_presences, fit.held_out, records.effort),
        rule=rule,
        thresholds=ground.thresholds(cuts, at_presences, fit.suitability(study.cells)),
        correction=records.correction,
        model=choices.model,
        n_presences=evidence.n_presences,
        outside_share=landscape.outside_share,
        _setting=landscape.setting,
        _presences=own.index.to_numpy(),
        _surface=SpeciesSurface(
            fit=fit, cuts=cuts[rule], applicability=landscape.applicability, level=choices.level
        ),
        _ground=ground,
        _model_name=choices.name,
        _thread_safe=choices.thread_safe,
    )


def load_species(folder: Path, model: Any) -> SpeciesMap:
    """Its model is fitted again, on the stored records."""
    try:
        run = StoredRun(folder, read_manifest(folder / SPECIES_FOLDER.description))
    except ValueError as error:
        raise InputError(f"Cannot open {folder} ({error}); map the species again.") from error
    path = run.file(MODEL_FILE)
    if path is None:
        raise InputError(
            f"{folder} holds the maps of many species, and no model; map one alone, and save that."
        )
    stored = read_arrays(path)
    found = SpeciesMap(**stored["fields"] | {"_run": run})
    if model is None and found._model_name is None:
        return found
    choices = Choices.of(found._model_name if model is None else model, next(iter(THRESHOLDS)), found.level)
    with serial_blas():
        fit = SpeciesFit.of(stored["records"], choices.learner, found._setting.template.seed)
    gap = np.sqrt(np.mean((fit.at_rows[:, 0] - stored["at_rows"]) ** 2))
    check_same_model(gap, "in suitability", is_named=model is None)
    surface = SpeciesSurface(
        fit=fit, cuts=stored["cuts"], applicability=stored["applicability"], level=found.level
    )
    return replace(found, _surface=surface, _thread_safe=choices.thread_safe)
