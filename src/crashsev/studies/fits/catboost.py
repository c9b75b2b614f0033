"""One CatBoost for KSI, the peer to beat. Only this study needs it: install the `peers` extra."""

from importlib import import_module

import numpy as np
import pandas as pd

VERSION = "1.2.10"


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
