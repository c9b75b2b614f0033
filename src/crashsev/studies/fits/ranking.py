"""Each test row's risk of KSI, by `best` and by a logistic regression."""

from dataclasses import replace

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.models.best import fit_best
from crashsev.models.fitting import fit
from crashsev.preprocessing.prepared import hold_out, prepare
from crashsev.settings.sections import Settings


def by_best(train: Dataset, test: Dataset, settings: Settings) -> np.ndarray:
    return fit_best(train, settings).predict_proba(test.inputs)[:, test.first_ksi :].sum(1)


def by_logistic(train: Dataset, test: Dataset, settings: Settings) -> np.ndarray:
    """For KSI alone, with its penalty chosen on validation rows, then refitted on all."""
    train = replace(train, y=train.is_ksi.astype(int))
    ridge, none = settings.method("ridge", "model"), settings.method("none", "resampler")
    tuned = fit(ridge, prepare(*hold_out(train, settings), settings, none), none, 0).tuned_
    prepared = prepare(train, None, settings, none)
    model = fit(ridge.with_params(tuned), prepared, none, 0)
    return model.predict_proba(prepared.encoding.transform(test.inputs))[:, 1]
