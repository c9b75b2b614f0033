"""Fit, calibrate and save `best`."""

from crashsev.datasets.sources import checksums
from crashsev.evaluation.predictions import Predictions
from crashsev.params import Params
from crashsev.predictor import Model
from crashsev.stages.places import Places
from crashsev.support.progress import doing
from crashsev.training.best import borrowable, fit_borrowed, run_best


def run(name: str, params: Params) -> None:
    places, settings = Places(name), params.settings
    train, test = places.train_test()
    doing(f"Training best on {len(train):,} rows")
    borrowed = fit_borrowed(borrowable(train, settings), settings)
    best, runs = run_best(train, test, settings, borrowed)
    Model.of(best, train, checksums(places.raw_files())).save(places.model, force=True)
    Predictions.on(test, runs).save(places.predictions["best"])
