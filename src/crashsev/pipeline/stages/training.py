"""What the two stages that train on resampled rows share."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import joblib

from crashsev.models import storage
from crashsev.models.predictions import Predictions, Run, RunName
from crashsev.models.side_by_side import run_models
from crashsev.pipeline.stages.places import StageFiles
from crashsev.preprocessing.prepared import Prepared
from crashsev.settings.params import Params
from crashsev.settings.sections import Settings
from crashsev.support import process
from crashsev.support.parallel import LARGE, local_workers, with_warnings
from crashsev.support.progress import doing

# With fewer training rows, starting the workers costs more than they save.
_WORTH_WORKERS = 5000

Runs = dict[RunName, Run]
Job = Callable[[], Runs]


def train(models: Sequence[str], places: StageFiles, params: Params) -> Predictions:
    """Each fit of middling size gets a core to itself. A large one may use them all."""
    rows, test = places.train_test()
    jobs = [
        partial(_run, model, resampler, places, params.settings)
        for resampler in params.treatments(test.declaration.paper)
        for model in models
    ]
    if len(jobs) > 1 and _WORTH_WORKERS <= len(rows) < LARGE and joblib.cpu_count() > 1:
        doing(f"Training {len(jobs)} models side by side")
        runs = _side_by_side(jobs)
    else:
        runs = [job() for job in jobs]
    return Predictions.on(test, {name: run for one in runs for name, run in one.items()})


def _side_by_side(jobs: Sequence[Job]) -> list[Runs]:
    """Backwards, as resampled rows come last and take longest.

    With a core for each job, the last runs here, and need not wait for a worker to start.
    """
    sent, kept = (jobs[:-1], jobs[-1:]) if len(jobs) <= joblib.cpu_count() else (jobs, [])
    workers = min(len(jobs), joblib.cpu_count())
    with local_workers():
        parallel = joblib.Parallel(
            workers, return_as="generator", batch_size=1, initializer=process.start
        )
        coming = parallel(joblib.delayed(with_warnings)(job) for job in reversed(sent))
        done = [*map(with_warnings, kept), *coming][::-1]
    for message in dict.fromkeys(message for _, messages in done for message in messages):
        warnings.warn(message, stacklevel=1)
    return [runs for runs, _ in done]


def _run(model: str, resampler: str, places: StageFiles, settings: Settings) -> Runs:
    def load(tuning: bool) -> Prepared:
        return storage.load(places.prepared(resampler, tuning))[0]

    doing(f"Training {model}, with the resampler {resampler}")
    return run_models([model], load, places.train_test()[1], settings)
