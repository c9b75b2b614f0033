"""Encode and resample the training rows: all of them, and those left beside a validation set."""

from crashsev.models import storage
from crashsev.pipeline.stages.places import StageFiles
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.params import Params
from crashsev.support.progress import doing


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    train, _ = places.train_test()
    for resampler in params.treatments(train.declaration.paper):
        doing(f"Resampling by {resampler}")
        for tuning in (True, False):
            prepared = prepare_run(train, params.settings, resampler, tuning)
            storage.save(places.prepared(resampler, tuning), prepared)
        balance = prepared.balance
        print(f"{resampler}: {balance.before} -> {balance.after}", *balance.notes, sep="\n")
