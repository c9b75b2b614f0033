"""Fit the York paper's models and their peers, beside the majority-class baseline."""

from crashsev.params import Params
from crashsev.stages.places import Places
from crashsev.stages.training import train
from crashsev.training.side_by_side import predict_majority


def run(name: str, params: Params) -> None:
    places = Places(name)
    predictions = train(params.classical.models, places, params)
    predictions.runs |= predict_majority(*places.train_test())
    predictions.save(places.predictions["classical"])
