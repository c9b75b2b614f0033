"""How much a model leans on each original field."""

from collections.abc import Callable

import numpy as np

from crashsev.datasets.dataset import Dataset, Inputs
from crashsev.evaluation.metrics import auc


def permutation_importance(
    predict_proba: Callable[[Inputs], np.ndarray], rows: Dataset, repeats: int, seed: int = 0
) -> dict[str, np.ndarray]:
    """Per field and repeat, the KSI ROC-AUC that is lost when the field is shuffled."""

    def score(inputs: Inputs) -> float:
        return auc(
            rows.is_ksi, predict_proba(inputs)[:, rows.declaration.first_ksi :].sum(1), rows.weight
        )

    rng = np.random.default_rng(seed)
    orders = [rng.permutation(len(rows)) for _ in range(repeats)]
    whole = score(rows.inputs)
    return {
        name: np.array([whole - score(rows.inputs | {name: values[order]}) for order in orders])
        for name, values in rows.inputs.items()
    }
