"""A run's leading scores: `best`, beside the paper's method and the baseline."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from crashsev.reporting.tables import markdown
from crashsev.settings.params import Params

_SHOWN = {
    "ksi_auc": "KSI ROC-AUC",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
}


def headline_table(metrics: Mapping[str, Any], params: Params) -> str:
    """`metrics` has the content of each data set's metrics file."""
    rows = []
    for name, found in metrics.items():
        declaration = params.declaration(name)
        runs = {
            "majority": ("majority", "none"),
            f"{declaration.paper_model}, {declaration.paper}": (
                declaration.paper_model,
                declaration.paper,
            ),
            "best": ("best", params.best.resampler),
        }
        for label, (model, resampler) in runs.items():
            if scores := found.get(model, {}).get(resampler):
                shown = {title: scores[metric] for metric, title in _SHOWN.items()}
                rows.append({"Data": name, "Model": label, **shown})
    return markdown(pd.DataFrame(rows), padded=True)
