"""How much a model leans on each original field."""

from collections.abc import Callable

import numpy as np

from crashsev.datasets.dataset import Categories, Dataset, Inputs, take
from crashsev.evaluation.metrics import auc


def permutation_importance(
    predict_proba: Callable[[Inputs], np.ndarray], rows: Dataset, repeats: int, seed: int = 0
) -> dict[str, np.ndarray]:
    """Per field and repeat, the KSI ROC-AUC that is lost when the field is shuffled."""

    def risks(inputs: Inputs) -> np.ndarray:
        return predict_proba(inputs)[:, rows.first_ksi :].sum(1)

    def shuffled(name: str, order: np.ndarray) -> float:
        """Only the rows whose value changes are scored again."""
        values, after = rows.inputs[name], before.copy()
        cells = values.codes if isinstance(values, Categories) else np.nan_to_num(values, nan=1e30)
        if (moved := cells != cells[order]).any():
            after[moved] = risks(take(rows.inputs | {name: values[order]}, moved))
        return auc(rows.is_ksi, after, rows.weight)

    rng, before = np.random.default_rng(seed), risks(rows.inputs)
    orders = [rng.permutation(len(rows)) for _ in range(repeats)]
    whole = auc(rows.is_ksi, before, rows.weight)
    return {name: whole - np.array([shuffled(name, o) for o in orders]) for name in rows.inputs}
