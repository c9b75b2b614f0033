"""Training rows made ready for an estimator: encoded, screened and resampled."""

from dataclasses import dataclass

import numpy as np

from crashsev.config import Settings
from crashsev.datasets.dataset import Dataset
from crashsev.preparation.encoding import Encoder
from crashsev.preparation.resampling import Balance, Rows, resample
from crashsev.support.schema import Resampler


@dataclass
class Prepared:
    """`validation` rows are real: they shape neither the encoder nor any synthetic row."""

    encoder: Encoder
    resampler: Resampler
    rows: Rows
    validation: Rows | None
    balance: Balance


def prepare(
    train: Dataset, validation: Dataset | None, settings: Settings, resampler: Resampler
) -> Prepared:
    encoder = Encoder.fit(train.inputs)
    if settings.select.method != "none":
        from crashsev.preparation.selection import select

        X = encoder.transform(train.inputs)
        encoder = select(
            settings.select.method, settings.select.keep, encoder, X, train.y, settings.seed
        )
    rows = encoder.transform(train.inputs), train.y
    classes = train.declaration.classes
    rows, balance = resample(resampler, rows, encoder, classes, settings.resampling, settings.seed)
    held = None
    if validation is not None and (known := np.isin(validation.y, train.y)).any():
        held = encoder.transform(validation.inputs)[known], validation.y[known]
    return Prepared(encoder, resampler, rows, held, balance)
