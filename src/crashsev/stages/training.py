"""What the two stages that train on resampled rows share."""

from collections.abc import Sequence
from functools import partial

from crashsev.evaluation.predictions import Predictions, Run, RunName
from crashsev.models import storage
from crashsev.params import Params
from crashsev.preparation.prepared import Prepared
from crashsev.stages.places import Places
from crashsev.training.side_by_side import run_models


def train(models: Sequence[str], places: Places, params: Params) -> Predictions:
    def load(resampler: str, tuning: bool) -> Prepared:
        return storage.load(places.prepared(resampler, tuning))[0]

    _, test = places.train_test()
    runs: dict[RunName, Run] = {}
    for resampler in params.treatments(test.declaration.paper):
        runs |= run_models(models, partial(load, resampler), test, params.settings)
    return Predictions.on(test, runs)
