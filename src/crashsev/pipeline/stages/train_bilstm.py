"""Fit the DBS-Adam paper's network."""

from crashsev.pipeline.stages.places import StageFiles
from crashsev.pipeline.stages.training import train
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    train(["bilstm"], places, params).save(places.predictions["bilstm"])
