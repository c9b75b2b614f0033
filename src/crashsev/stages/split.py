"""Set the test rows aside."""

import numpy as np

from crashsev.datasets.dataset import Dataset
from crashsev.params import Params
from crashsev.preparation.splitting import split
from crashsev.stages.places import Places


def run(name: str, params: Params) -> None:
    places = Places(name)
    train, test = split(Dataset.load(places.encoded), params.split)
    np.savez_compressed(places.split, train=train, test=test)
    print(f"{len(train):,} training rows, {len(test):,} {params.split.score} rows")
