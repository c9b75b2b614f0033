"""Training: its four stages, and `train_all`, which takes the same steps in memory."""

import warnings
from collections.abc import Sequence
from functools import partial

import joblib

from crashsev.data.dataset import Dataset
from crashsev.models import fitting, storage
from crashsev.models.best import borrowable, fit_borrowed, run_best
from crashsev.models.ensemble import Ensemble, Members
from crashsev.models.predictions import Predictions, Run, RunName
from crashsev.models.saved_model import Model
from crashsev.models.side_by_side import predict_majority, run_models
from crashsev.pipeline.stage import StageFiles, hand_on, loaded, train_test
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.sections import Settings
from crashsev.support.parallel import LARGE, in_processes
from crashsev.support.progress import doing

# With fewer training rows, starting the workers costs more than they save.
_WORTH_WORKERS = 5000


def train_all(
    train: Dataset,
    test: Dataset,
    names: Sequence[str],
    settings: Settings,
    borrowed: Members | None,
) -> tuple[Ensemble, dict[RunName, Run]]:
    """`best`, and these models under each resampler."""
    best, runs = run_best(train, test, settings, borrowed)
    for resampler in settings.treatments(train.declaration.paper):
        runs |= run_models(names, partial(prepare_run, train, settings, resampler), test, settings)
    return best, runs


def resample(files: StageFiles, settings: Settings) -> None:
    """Encode and resample the training rows: all, and those left beside a validation set."""
    train, _ = train_test(files.split)
    hand_on(files.split, files.resampled, "records")
    for resampler in settings.treatments(train.declaration.paper):
        doing(f"Resampling by {resampler}")
        for tuning in (True, False):
            prepared = prepare_run(train, settings, resampler, tuning)
            storage.save(files.prepared(resampler, tuning), prepared)
        counts = prepared.balance
        print(f"{resampler}: {counts.before} -> {counts.after}", *counts.notes, sep="\n")


def train_classical(files: StageFiles, settings: Settings) -> None:
    """Fit the York paper's models and their peers, beside the majority-class baseline."""
    predictions = _train(settings.classical.models, files, settings)
    predictions.runs |= predict_majority(*train_test(files.resampled))
    predictions.save(files.predictions["classical"])


def train_bilstm(files: StageFiles, settings: Settings) -> None:
    """Fit the DBS-Adam paper's network, or the user's own."""
    _train(["bilstm"], files, settings).save(files.predictions["bilstm"])


def train_best(files: StageFiles, settings: Settings) -> None:
    """Fit, calibrate and save `best`."""
    files.remove_metrics()
    train, test = train_test(files.split)
    doing(f"Training best on {len(train):,} rows")
    lent = borrowable(train, settings)
    best, runs = run_best(train, test, settings, fit_borrowed(lent, settings))
    Model.of(best, train, loaded(files.split).records, lent).save(files.model, force=True)
    Predictions.on(test, runs).save(files.predictions["best"])


def _train(models: Sequence[str], files: StageFiles, settings: Settings) -> Predictions:
    """Each fit of middling size gets a core to itself. A large one may use them all."""
    files.remove_metrics()
    train, test = train_test(files.resampled)
    # This imports a user's classes here too, where the stage can check which files they come from.
    tuning = {name: fitting.tunes(settings.method(name, "model")) for name in models}
    jobs = [
        partial(_train_one, name, resampler, tuning[name], files, settings)
        for resampler in settings.treatments(test.declaration.paper)
        for name in models
    ]
    if _WORTH_WORKERS <= len(train) < LARGE and joblib.cpu_count() > 1:
        doing(f"Training {len(jobs)} models side by side")
        # Backwards, as resampled rows come last and take longest.
        done = sorted(in_processes(jobs[::-1]), key=lambda one: -one[0])
        for message in dict.fromkeys(message for *_, messages in done for message in messages):
            warnings.warn(message, stacklevel=1)
        found = [runs for _, runs, _ in done]
    else:
        found = [job() for job in jobs]
    return Predictions.on(test, {name: run for runs in found for name, run in runs.items()})


def _train_one(
    model: str, resampler: str, tuning: bool, files: StageFiles, settings: Settings
) -> dict[RunName, Run]:
    doing(f"Training {model}, with the resampler {resampler}")
    prepared, _ = storage.load(files.prepared(resampler, tuning))
    return run_models([model], lambda _: prepared, train_test(files.resampled)[1], settings)
