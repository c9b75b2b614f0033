"""What the two stages that train on resampled rows share."""

import warnings
from collections.abc import Sequence
from functools import partial

import joblib

from crashsev.config import Settings
from crashsev.evaluation.predictions import Predictions, Run, RunName
from crashsev.models import storage
from crashsev.params import Params
from crashsev.preparation.prepared import Prepared
from crashsev.stages.places import Places
from crashsev.support import process
from crashsev.support.progress import doing
from crashsev.support.threads import LARGE
from crashsev.support.workers import local_workers, with_warnings
from crashsev.training.side_by_side import run_models

# With fewer training rows, starting the workers costs more than they save.
_WORTH_WORKERS = 5000


def train(models: Sequence[str], places: Places, params: Params) -> Predictions:
    """Each fit of middling size gets a core to itself. A large one may use them all."""
    rows, test = places.train_test()
    jobs = [
        partial(_run, model, resampler, places, params.settings)
        for resampler in params.treatments(test.declaration.paper)
        for model in models
    ]
    if len(jobs) > 1 and _WORTH_WORKERS <= len(rows) < LARGE and joblib.cpu_count() > 1:
        doing(f"Training {len(jobs)} models side by side")
        # Backwards, as resampled rows come last and take longest.
        calls = (joblib.delayed(with_warnings)(job) for job in reversed(jobs))
        with local_workers():
            workers = min(len(jobs), joblib.cpu_count())
            done = joblib.Parallel(workers, batch_size=1, initializer=process.start)(calls)[::-1]
        for message in dict.fromkeys(message for _, messages in done for message in messages):
            warnings.warn(message, stacklevel=1)
        runs = [run for run, _ in done]
    else:
        runs = [job() for job in jobs]
    return Predictions.on(test, {name: run for one in runs for name, run in one.items()})


def _run(model: str, resampler: str, places: Places, settings: Settings) -> dict[RunName, Run]:
    def load(tuning: bool) -> Prepared:
        return storage.load(places.prepared(resampler, tuning))[0]

    doing(f"Training {model}, with the resampler {resampler}")
    return run_models([model], load, places.train_test()[1], settings)
