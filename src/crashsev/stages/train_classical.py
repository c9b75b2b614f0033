"""Fit the York paper's models and their peers, beside the majority-class baseline."""

from crashsev.experiment import predict_majority
from crashsev.params import Params
from crashsev.stages.places import Places
from crashsev.stages.training import train


def run(name: str, params: Params) -> None:
    places = Places(name)
    predictions = train(params.classical.models, places, params)
    predictions.runs = predict_majority(*places.sides()) | predictions.runs
    predictions.save(places.predictions["classical"])
