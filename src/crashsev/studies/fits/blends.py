"""`best`, and the whole main run, as a study's fits."""

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.evaluation import comparison
from crashsev.evaluation.reliability import calibration
from crashsev.models.best import run_best
from crashsev.models.ensemble import Ensemble, Members
from crashsev.models.predictions import Predictions, Run, RunName
from crashsev.models.side_by_side import predict_majority
from crashsev.pipeline.training import train_all
from crashsev.preprocessing.splitting import train_test
from crashsev.studies.fits.outcome import Outcome, Scores
from crashsev.studies.fits.variant import MainRun, Variant


def fit_blend(data: Dataset, variant: Variant, borrowed: Members | None) -> Outcome:
    train, test = train_test(data, variant.split)
    best, runs = run_best(train, test, variant, borrowed)
    (run,) = runs.values()
    rows, by_date = Predictions.on(test, {}), variant.split.by_date(data.declaration)
    outcome = Outcome.of(rows, run, len(train), by_date)
    for rule, predicted in run.by_rule.items():
        ruled = Run(run.probabilities, predicted)
        outcome.by_rule[rule] = Outcome.of(rows, ruled, len(train), by_date)
    if by_date:
        outcome.drift = _drift(best, train, test)
    return outcome


def _drift(best: Ensemble, train: Dataset, test: Dataset) -> Scores:
    """Calibration on the later test rows, before and after recalibrating on the first quarter."""
    assert test.date is not None
    early = test.date < np.nanmin(test.date).astype("datetime64[M]") + 3
    if early.all():
        return {}
    raw, first_ksi = best.raw_probabilities(test.inputs), test.declaration.first_ksi

    def error(model: Ensemble) -> float:
        p_ksi = model.calibrator(raw[:, ~early])[:, first_ksi:].sum(1)
        return calibration(test.is_ksi[~early], p_ksi)["ksi_calibration_error"]

    return {
        "ksi_share_train": train.is_ksi.mean(),
        "ksi_share_test": test.is_ksi.mean(),
        "calibration_error_before": error(best),
        "calibration_error_after": error(best.recalibrated(raw[:, early], test[early])),
    }


def fit_main_run(
    data: Dataset, run: MainRun, borrowed: Members | None
) -> dict[RunName, comparison.Scores]:
    """The scores that the main pipeline gives for these settings."""
    train, test = train_test(data, run.split)
    _, runs = train_all(train, test, ["bilstm", *run.classical.models], run, borrowed)
    runs |= predict_majority(train, test)
    return {name: comparison.scores(Predictions.on(test, {}), one) for name, one in runs.items()}
