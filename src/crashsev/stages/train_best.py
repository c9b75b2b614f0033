"""Fit, calibrate and save `best`."""

from crashsev.datasets.sources import checksums
from crashsev.evaluation.predictions import Predictions
from crashsev.experiment import borrowable, fit_best, fit_lender, predict_best
from crashsev.params import Params
from crashsev.predictor import Model
from crashsev.stages.places import Places


def run(name: str, params: Params) -> None:
    places, settings = Places(name), params.settings
    train, test = places.sides()
    best = fit_best(train, settings, fit_lender(borrowable(train, settings), settings))
    Model(train.declaration, best, checksums(places.raw_files())).save(places.model)
    runs = {("best", str(settings.best.resampler)): predict_best(best, test)}
    Predictions.on(test, runs).save(places.predictions["best"])
