"""How much a leak adds to the score of an everyday model: a small random forest."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from crashsev.datasets.dataset import Categories, Dataset
from crashsev.datasets.deriving import source_column
from crashsev.evaluation import metrics
from crashsev.models.decisions import decide, moved_thresholds
from crashsev.models.ensemble import probabilities
from crashsev.preparation.splitting import at_most, folds

_SAMPLE_ROWS = 15_000


def cross_validated(
    data: Dataset, columns: Collection[str], groups: np.ndarray | None = None
) -> dict[str, float]:
    """Three-fold scores from these columns, keeping `groups` whole in place of the crashes."""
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
    first_ksi = data.declaration.first_ksi
    decided = metrics.of_decisions(metrics.confusion(rows.y, predicted, data.n_classes), first_ksi)
    scores = {
        "ksi_auc": metrics.auc(rows.is_ksi, p[:, first_ksi:].sum(1)),
        "macro_f1": decided["macro_f1"][0],
    }
    return {name: round(float(np.nan_to_num(value, nan=0.5)), 4) for name, value in scores.items()}
