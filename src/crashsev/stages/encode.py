"""Type the columns, derive inputs and find the groups."""

from crashsev.datasets.cleaning import Records
from crashsev.datasets.deriving import encode
from crashsev.params import Params
from crashsev.stages.places import Places


def run(name: str, params: Params) -> None:
    places = Places(name)
    encode(Records.load(places.clean), params.datasets[name]).save(places.encoded)
