"""Fit the DBS-Adam paper's network."""

from crashsev.params import Params
from crashsev.stages.places import Places
from crashsev.stages.training import train


def run(name: str, params: Params) -> None:
    places = Places(name)
    train(["bilstm"], places, params).save(places.predictions["bilstm"])
