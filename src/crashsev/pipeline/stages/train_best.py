"""Fit, calibrate and save `best`."""

from crashsev.data.sources import checksums
from crashsev.models.best import borrowable, fit_borrowed, run_best
from crashsev.models.predictions import Predictions
from crashsev.models.saved_model import Model
from crashsev.pipeline.stages.places import StageFiles
from crashsev.settings.params import Params
from crashsev.support.progress import doing


def run(name: str, params: Params) -> None:
    places, settings = StageFiles(name), params.settings
    train, test = places.train_test()
    doing(f"Training best on {len(train):,} rows")
    borrowed = fit_borrowed(borrowable(train, settings), settings)
    best, runs = run_best(train, test, settings, borrowed)
    Model.of(best, train, checksums(places.raw_files())).save(places.model, force=True)
    Predictions.on(test, runs).save(places.predictions["best"])
