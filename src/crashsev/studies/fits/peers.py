"""Each test row's risk of KSI: by `best`, by a logistic regression, and by one CatBoost.

Only the study `countries` needs CatBoost: install the `peers` extra.
"""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd

from crashsev.data.dataset import Dataset
from crashsev.models.best import fit_best
from crashsev.models.fitting import fit
from crashsev.preprocessing.prepared import hold_out, prepare
from crashsev.settings.sections import Settings

CATBOOST_VERSION = "1.2.10"


def fit_catboost(
    X: pd.DataFrame, y: np.ndarray, weight: np.ndarray | None, held: np.ndarray, test: pd.DataFrame
) -> np.ndarray:
    """At its defaults, stopped on the `held` rows, then refitted on all. Integers are levels."""
    catboost = import_module("catboost")
    rows = catboost.Pool(X, y, list(X.select_dtypes("integer")), weight=weight)
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    stopped = catboost.CatBoostClassifier(early_stopping_rounds=50, **quiet)
    stopped.fit(rows.slice(np.setdiff1d(np.arange(len(y)), held)), eval_set=rows.slice(held))
    tuned = {"iterations": stopped.tree_count_, "learning_rate": stopped.learning_rate_}
    return catboost.CatBoostClassifier(**tuned, **quiet).fit(rows).predict_proba(test)[:, 1]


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
