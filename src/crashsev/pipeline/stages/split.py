"""Set the test rows aside."""

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.pipeline.stages.places import StageFiles
from crashsev.preprocessing.splitting import split
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    train, test = split(Dataset.load(places.encoded), params.split)
    np.savez_compressed(places.split, train=train, test=test)
    print(f"{len(train):,} training rows, {len(test):,} {params.split.score} rows")
