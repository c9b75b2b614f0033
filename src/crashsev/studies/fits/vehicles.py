"""The BiLSTM over a real sequence: a crash's vehicles."""

from dataclasses import replace

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io.columns import Inputs, take
from crashsev.models.decisions import decide
from crashsev.models.fitting import fit
from crashsev.models.predictions import Predictions, Run
from crashsev.preprocessing.encoding import Encoding
from crashsev.preprocessing.prepared import hold_out, prepare
from crashsev.preprocessing.splitting import train_test
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.variant import Variant

_MOST_VEHICLES = 6  # Every crash is padded to this many steps, and few have more.


def fit_network(
    data: Dataset, variant: Variant, vehicles: tuple[Inputs, np.ndarray] | None
) -> Outcome:
    """On a crash's inputs, or on a step per vehicle that adds the vehicle's own."""
    train, test = train_test(data, variant.split)
    kept, held = hold_out(train, variant)
    prepared = prepare(kept, held, variant, variant.resampler)
    X = prepared.encoding.transform(data.inputs)
    if vehicles:
        X = _sequences(X, *vehicles, kept.row)
    validation = (X[held.row], held.y) if held else None
    prepared = replace(prepared, rows=(X[kept.row], kept.y), validation=validation)
    p = fit(variant.estimator, prepared, variant.resampler, variant.seed).predict_proba(X[test.row])
    return Outcome.of(Predictions.on(test, {}), Run(p, decide(p)), len(train), by_date=False)


def _sequences(X: np.ndarray, vehicles: Inputs, crash: np.ndarray, train: np.ndarray) -> np.ndarray:
    """(crashes, steps, inputs), NaN after the last vehicle. `crash` is sorted."""
    own = Encoding.fit(take(vehicles, np.isin(crash, train))).transform(vehicles)
    step = np.arange(len(crash)) - np.searchsorted(crash, crash)
    kept = step < _MOST_VEHICLES
    steps = np.full((len(X), _MOST_VEHICLES, X.shape[1] + own.shape[1]), np.nan, np.float32)
    steps[:, 0] = np.pad(X, ((0, 0), (0, own.shape[1])))  # For a crash with no vehicle on file.
    steps[crash[kept], step[kept]] = np.hstack([X[crash], own])[kept]
    return steps
