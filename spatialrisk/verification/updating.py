"""Everything that the joint model gives anew, once it is conditioned on checked labels."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.models.limits import Limits
from spatialrisk.results.record import Record
from spatialrisk.results.simulation import joint_model
from spatialrisk.totals.conditioning import Update
from spatialrisk.totals.means import Scale
from spatialrisk.totals.model_means import widened
from spatialrisk.totals.verdict import TotalsJudge
from spatialrisk.verification.cells import Conditioner, sampled_cells, updated_cells
from spatialrisk.verification.checked import Checked
from spatialrisk.verification.totals import JoinedMeans, TotalsUpdater


def distribution_maps(record: Record) -> list[str]:
    """The maps against which the labels are read, beside the prediction and the expected error."""
    return [name for name in ("adjusted", "low", "high", "probability") if name in record.facts.possible_maps]


def _cell_facts(record: Record, cells: pd.DataFrame) -> dict[str, Any]:
    if record.facts.median_width is not None:
        return {"median_width": (cells["high"] - cells["low"]).median()}
    return {} if record.facts.mean_plausible is None else {"mean_plausible": cells["n_plausible"].mean()}


def conditioned(
    first: Record,
    joined: Record,
    sample: Checked,
    *,
    errors: Update,
    whole: JoinedMeans,
    scale: Scale,
    judge: TotalsJudge,
) -> tuple[Update, dict[str, Any]]:
    """What changes each cell, and the fields of `joined` that follow from it.

    `joined` already has the new labels, error and confusion matrix. `errors` changes only expected errors.
    """
    before = sampled_cells(first)
    update = errors
    both = None
    facts = joined.facts
    if before:
        conditioner = Conditioner(first=first, before=before, sample=sample, contradicted=facts.contradicted)
        if joined.confusion is not None:
            values = conditioner.of_classes(joined.confusion.to_numpy(), whole.means.value)
            update = replace(errors, values=values)
        else:
            change = float(whole.means.value[0] - whole.first[0])
            ratio = errors.losses(np.ones(1))[0] ** (1 if first.metric == "mae" else 0.5)
            update = replace(errors, values=conditioner.of_amounts(change, ratio, Limits(*scale.limits)))
            facts = facts.updated(limits=scale.limits)
        field = before.joint.field
        if facts.contradicted and update.values and update.values.local:
            field = widened(field, np.array(update.values.local.joint.field.sills))
        joint = joint_model(replace(joined, facts=facts), field)
        after = replace(before, table=update(before.table, before.xy), joint=joint)
        means, se = (part[: len(field.overall)] for part in (whole.means.value, whole.means.se))
        field = joint.anchored(after.values, after.xy, means / means.sum() if scale.is_share else means, se)
        both = before, replace(after, joint=replace(joint, field=field))
        if facts.error_field:
            facts = facts.updated(error_field=field)
    cells = updated_cells(first, before, update)
    updater = TotalsUpdater(record=first, checked=sample, whole=whole, cells=both, scale=scale, judge=judge)
    totals, variances = updater.tables()
    verdict = judge.of_target(whole.judged)
    return update, {
        "facts": facts.updated(**_cell_facts(first, cells)),
        "cells": cells,
        "totals": totals,
        "totals_verdict": verdict.word,
        "totals_reasons": verdict.reasons,
        "variances": variances,
        "strata": whole.strata,
    }
