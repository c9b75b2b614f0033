"""Comparing optimisers, each form of DBS-Adam beside Adam at its mean rate."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crashsev.evaluation.significance import holm, paired
from crashsev.params import Variant
from crashsev.studies.fits.protocols import Outcome, Protocol
from crashsev.studies.study import Study

MATCHED = "adam_matched_to_"


def compare(
    study: Study, bases: Mapping[tuple[str, int], tuple[Protocol, Variant]]
) -> dict[tuple[str, str, int], Outcome]:
    """Fit every optimiser on each (setting, seed). Results are by setting, optimiser and seed."""
    cases = {
        (setting, name, seed): (protocol, base.changed(changes))
        for (setting, seed), (protocol, base) in bases.items()
        for name, changes in study.plans.dbs_adam.optimizers.items()
    }
    outcomes = study.fit("Optimisers", cases)
    controls = {}
    for (setting, name, seed), (protocol, variant) in cases.items():
        if variant.optimizer == "dbs_adam":
            rate = variant.bilstm.lr * mean_difficulty(outcomes[setting, name, seed])
            control = variant.changed({"optimizer": "adam", "bilstm": {"lr": rate}})
            controls[setting, MATCHED + name, seed] = protocol, control
    return outcomes | study.fit("Adam at matched rates", controls)


def mean_difficulty(outcome: Outcome) -> float:
    assert outcome.difficulty is not None
    return round(float(outcome.difficulty.mean()), 3)


def tests(outcomes: Mapping[tuple[str, str, int], Outcome], metrics: Sequence[str]) -> pd.DataFrame:
    """Paired t-tests of DBS-Adam against the rest. Holm's correction is within each setting."""
    settings, names, seeds = (list(dict.fromkeys(part)) for part in zip(*outcomes))
    forms = [name for name in names if MATCHED + name in names]
    pairs = [("dbs_adam", name) for name in names if name not in forms and MATCHED not in name]
    pairs += [(form, MATCHED + form) for form in forms]

    def values(setting: str, name: str, metric: str) -> np.ndarray:
        return np.array([outcomes[setting, name, seed].scores[metric] for seed in seeds])

    table = pd.DataFrame(
        {"setting": setting, "comparison": f"{ours} vs {other}", "metric": metric}
        | paired(values(setting, ours, metric), values(setting, other, metric))
        for setting in settings
        for ours, other in pairs
        for metric in metrics
    )
    return table.assign(
        p_holm=table.groupby("setting")["p"].transform(lambda p: holm(p.to_numpy()))
    )
