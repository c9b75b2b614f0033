"""Refitting a model's calibration and rules on newer rows."""

from dataclasses import replace

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.models.ensemble import Ensemble
from crashsev.support.errors import InputError

# Groups on each side of KSI, and in one class for its share to be refitted.
MIN_GROUPS = 20
_OWN_SHARE = 10


def recalibrated(ensemble: Ensemble, rows: Dataset) -> Ensemble:
    """A class with too few rows to judge, as fatal ones often are, keeps its share of its side."""
    first_ksi, k = rows.declaration.first_ksi, rows.n_classes
    ksi, others = (len(np.unique(rows.groups[side])) for side in (rows.is_ksi, ~rows.is_ksi))
    if min(ksi, others) < MIN_GROUPS:
        raise InputError(
            f"recalibrating needs at least {MIN_GROUPS} KSI crashes and {MIN_GROUPS} others, but "
            f"these rows have {ksi:,} and {others:,}"
        )
    raw = ensemble.raw_probabilities(rows.inputs)
    rare = np.array(
        [len(np.unique(rows.groups[rows.y == label])) < _OWN_SHARE for label in range(k)]
    )
    if not rare.any():
        return ensemble.recalibrated(raw, rows)
    # On a side with a rare class, each row counts towards the side's classes as the model expected.
    is_ksi = np.arange(k) >= first_ksi
    same_side = is_ksi == rows.is_ksi[:, None]
    expected = ensemble.calibrator(raw) * same_side
    has_rare = (same_side & rare).any(1, keepdims=True)
    shares = np.where(has_rare, expected / expected.sum(1, keepdims=True), np.eye(k)[rows.y])
    row, label = np.nonzero(shares)
    weight = shares[row, label] * (1 if rows.weight is None else rows.weight[row])
    return ensemble.recalibrated(raw[:, row], replace(rows[row], y=label, weight=weight))
