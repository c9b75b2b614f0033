"""Fit the York paper's models and their peers, beside the majority-class baseline."""

from crashsev.models.side_by_side import predict_majority
from crashsev.pipeline.stages.places import StageFiles
from crashsev.pipeline.stages.training import train
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    predictions = train(params.classical.models, places, params)
    predictions.runs |= predict_majority(*places.train_test())
    predictions.save(places.predictions["classical"])
