"""What the training stages do between them, in memory."""

from collections.abc import Sequence
from functools import partial

from crashsev.data.dataset import Dataset
from crashsev.models.best import run_best
from crashsev.models.ensemble import Ensemble, Members
from crashsev.models.predictions import Run, RunName
from crashsev.models.side_by_side import run_models
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.sections import Settings


def run_all(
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
