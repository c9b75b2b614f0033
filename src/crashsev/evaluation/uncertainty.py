"""95% intervals for the scores that the saved model would get on new crashes of the same kind."""

import numpy as np

from crashsev.evaluation import metrics
from crashsev.evaluation.predictions import Predictions, Run
from crashsev.evaluation.verdict import crashes_by_side, never_found, too_few

# Folds train on one another's test rows, so their errors are not independent. In simulation, scores
# stray up to this many times as far as the bootstrap of the pooled rows says.
CROSS_VALIDATION = 1.4


def intervals(
    test: Predictions, run: Run, values: dict[str, float], weighting: metrics.Weighting
) -> dict[str, tuple[float, float]]:
    """Around these scores, by a bootstrap of whole crashes. There are none if those are too few."""
    if too_few(test):
        return dict.fromkeys(metrics.FULL, (np.nan, np.nan))
    samples = metrics.resampled(test, run, weighting)
    stretch, shifts, found = CROSS_VALIDATION if test.cross_validated else 1, _shifts(test, run), {}
    for name, value in values.items():
        low, high = value + stretch * (np.array(metrics.interval(samples[name])) - value)
        shift = shifts.get(name, 0)
        least, most = -1 if name == "mcc" else 0, np.inf if name == "log_loss" else 1
        found[name] = max(least, float(low + min(shift, 0))), min(most, float(high + max(shift, 0)))
    # Where none is found, or all are, every resample agrees. The rule of three then holds.
    (low, high), reach = found["ksi_recall"], 3 / crashes_by_side(test)[0]
    found["ksi_recall"] = min(low, 1 - reach), max(high, reach)
    # With a class that is never found, every resample's G-mean is 0.
    return found | ({"g_mean": (np.nan, np.nan)} if never_found(test, run) else {})


def _shifts(test: Predictions, run: Run) -> dict[str, float]:
    """How far the saved model's thresholds move each score from the folds', by the stated risks."""
    if run.saved is None:
        return {}
    weight, each = (
        np.ones(len(test.y)) if test.weight is None else test.weight,
        np.eye(len(test.classes)),
    )
    expected = [
        (run.probabilities.T * weight) @ each[called] for called in (run.predicted, run.saved)
    ]
    scores = metrics.of_decisions(np.array(expected), test.first_ksi)
    return {name: float(np.nan_to_num(saved - folds)) for name, (folds, saved) in scores.items()}
