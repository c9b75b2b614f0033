"""How much a leak adds to the score of an everyday model."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.data.deriving import source_column
from crashsev.evaluation import metrics
from crashsev.io.columns import Categories
from crashsev.models.decisions import decide, moved_thresholds
from crashsev.models.ensemble import probabilities
from crashsev.models.predictions import Predictions, Run
from crashsev.preprocessing.splitting import at_most, folds

_SAMPLE_ROWS = 15_000
_METRICS = ("ksi_auc", "macro_f1")
_FOREST = ("forest", "none")
_QUICK = {"objective": "binary", "num_leaves": 6, "learning_rate": 0.2, "max_bin": 63}
_QUICK |= {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}
_QUICK_ROUNDS = 40


class Score(NamedTuple):
    value: float
    error: float


def quick_auc(data: Dataset, fields: Collection[str]) -> Score:
    """The three-fold KSI ROC-AUC of small boosted trees, with a generous standard error."""
    import lightgbm

    rows = at_most(data, _SAMPLE_ROWS, seed=0)
    inputs, risk = [rows.inputs[name] for name in fields], np.zeros(len(rows))
    X = np.column_stack([*(v.codes if isinstance(v, Categories) else v for v in inputs), risk])
    levels = [place for place, values in enumerate(inputs) if isinstance(values, Categories)]
    for kept, held in folds(rows.y, rows.groups, 3, seed=0) if fields else ():
        train = lightgbm.Dataset(X[kept], rows.is_ksi[kept], categorical_feature=levels)
        risk[held] = lightgbm.train(_QUICK, train, _QUICK_ROUNDS).predict(X[held], num_threads=1)
    value = metrics.auc(rows.is_ksi, risk)
    fewer = min(len(np.unique(rows.groups[side])) for side in (rows.is_ksi, ~rows.is_ksi))
    return Score(value, (value * (1 - value) / max(fewer, 1)) ** 0.5)


def cross_validated(
    data: Dataset, columns: Collection[str], groups: np.ndarray | None = None
) -> Predictions:
    """Three-fold predictions from these columns, keeping `groups` whole in place of the crashes.

    They are a forest's, which can learn single rows by heart.
    """
    from sklearn.ensemble import RandomForestClassifier

    rows = at_most(replace(data, row=np.arange(len(data))), _SAMPLE_ROWS, seed=0)
    fields = [
        v for name, v in rows.inputs.items() if source_column(name, data.declaration) in columns
    ]
    X = np.column_stack(
        [np.zeros(len(rows)), *(v.codes if isinstance(v, Categories) else v for v in fields)]
    )
    p = np.zeros((len(rows), data.n_classes))
    for kept, held in folds(rows.y, rows.groups if groups is None else groups[rows.row], 3, seed=0):
        forest = RandomForestClassifier(50, min_samples_leaf=2, n_jobs=-1, random_state=0)
        forest.fit(X[kept], rows.y[kept]).set_params(n_jobs=None)
        p[held] = probabilities(forest, X[held], data.n_classes)
    predicted = decide(p, np.sqrt(moved_thresholds(p.mean(0))))
    return Predictions.on(rows, {_FOREST: Run(p, predicted)})


def inflation(fair: Predictions, leaky: Predictions) -> tuple[dict[str, dict[str, float]], bool]:
    """The scores without the leak and with it, and whether either rises by more than its noise."""
    sides = {"without": fair, "with": leaky}
    scores = {side: metrics.score(one, one.runs[_FOREST]) for side, one in sides.items()}
    before, after = (metrics.bootstrapped(one, one.runs[_FOREST]) for one in sides.values())
    is_clear = any(metrics.interval(after[name] - before[name])[0] > 0 for name in _METRICS)
    shown = {side: {m: round(scores[side][m], 4) for m in _METRICS} for side in sides}
    return shown, is_clear
