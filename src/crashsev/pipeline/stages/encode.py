"""Type the columns, derive inputs and find the groups."""

from crashsev.data.cleaning import Records
from crashsev.data.deriving import encode
from crashsev.pipeline.stages.places import StageFiles
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    encode(Records.load(places.clean), params.datasets[name]).save(places.encoded)
