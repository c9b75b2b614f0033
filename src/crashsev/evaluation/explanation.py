"""What goes with severe outcomes, and where the model is weak."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crashsev.datasets.dataset import Categories, Dataset, stacked
from crashsev.evaluation import metrics
from crashsev.evaluation.bands import banded, is_age
from crashsev.evaluation.effects import RARE, effects
from crashsev.evaluation.importance import permutation_importance
from crashsev.models.ensemble import Trial
from crashsev.preparation.splitting import at_most

# Larger data is explained from samples of these sizes.
EFFECT_ROWS = 50_000
PERMUTED_ROWS = 4000
SHAP_ROWS = 500
_WEAKNESS_ROWS = 500_000
_MOST_LEVELS = 10

# Headers that stand for each aspect, the better ones first.
ASPECTS = {
    "Road user": (
        "^road.user$",
        "(casualty|pedestrian|person).type",
        "casualty.class",
        "vehicle.type|type.of.vehicle",
    ),
    "Age": ("road.user", "driver|casualty", ""),
    "Light": ("(?<![a-z])light|fase.dia",),
    "Urban or rural": ("urban|rural|uso.solo|^area$",),
}


def explain(train: Dataset, trials: Sequence[Trial]) -> dict[str, pd.DataFrame]:
    """Associations come from the training rows; the models' behaviour from rows new to them."""
    odds_ratios, proportional_odds = effects(at_most(train, EFFECT_ROWS, seed=0))
    return {
        "odds_ratios": odds_ratios,
        "proportional_odds": proportional_odds,
        "importance": _importance(trials, train.inputs),
        "ksi_rates": pd.DataFrame(_rates(at_most(train, _WEAKNESS_ROWS, seed=0))),
        "subgroups": pd.DataFrame(_subgroups(trials, train.inputs)),
    }


def _importance(trials: Sequence[Trial], fields: Collection[str]) -> pd.DataFrame:
    found, permuted, shown = [], PERMUTED_ROWS // len(trials), SHAP_ROWS // len(trials)
    for best, test in trials:
        rows = at_most(test, permuted, seed=0)
        repeats = min(max(1, permuted // len(rows)), 5)
        lost = permutation_importance(best.predict_proba, rows, repeats)
        shap = best.contributions(at_most(test, shown, seed=0).inputs, test.first_ksi)
        found += [(name, lost[name].mean(), np.abs(shap.get(name, 0.0)).mean()) for name in fields]
    table = pd.DataFrame(found, columns=["field", "permutation", "shap"])
    table = table.groupby("field", sort=False, as_index=False).mean().fillna(0)
    return table.sort_values(["shap", "permutation"], ascending=False, kind="stable")


def _levels(values: Categories) -> Iterator[tuple[str, np.ndarray]]:
    """The commonest levels and their rows, then the rest together."""
    counts = values.counts()
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
    yield from ((values.labels[code], values.codes == code) for code in shown if counts[code])
    if (rest := ~np.isin(values.codes, shown)).any():
        yield RARE, rest


def _rates(rows: Dataset) -> Iterator[dict[str, object]]:
    is_ksi = rows.is_ksi
    for name, values in rows.inputs.items():
        for level, chosen in _levels(banded(name, values)):
            n, ksi = int(chosen.sum()), int(is_ksi[chosen].sum())
            rate = np.average(
                is_ksi[chosen], weights=None if rows.weight is None else rows.weight[chosen]
            )
            yield {"field": name, "level": level, "rows": n, "ksi": ksi, "rate": rate}


def _aspects(rows: Dataset) -> Iterator[tuple[str, str, Categories]]:
    for aspect, patterns in ASPECTS.items():
        fields = [
            name for name in rows.inputs if aspect != "Age" or is_age(name) or name == "idade"
        ]
        named = (name for p in patterns for name in fields if re.search(p, name, re.I))
        if name := next(named, None):
            yield aspect, name, banded(name, rows.inputs[name])
    if rows.year is not None:
        years, codes = np.unique(rows.year, return_inverse=True)
        yield (
            "Year",
            "year",
            Categories(codes, tuple(f"{year:g}".replace("nan", "Unknown") for year in years)),
        )


def _subgroups(trials: Sequence[Trial], fields: Collection[str]) -> Iterator[dict[str, object]]:
    samples = [at_most(rows, _WEAKNESS_ROWS, seed=0) for _, rows in trials]
    scored = [best.predict_proba(rows.inputs) for (best, _), rows in zip(trials, samples)]
    predicted = np.concatenate([best.decide(p) for (best, _), p in zip(trials, scored)])
    test = stacked(samples)
    test = replace(test, inputs={name: test.inputs[name] for name in fields})
    first_ksi, is_ksi = test.first_ksi, test.is_ksi
    p_ksi = np.concatenate(scored)[:, first_ksi:].sum(1)
    for aspect, name, values in _aspects(test):
        every_year = ((label, values.codes == code) for code, label in enumerate(values.labels))
        for level, rows in every_year if aspect == "Year" else _levels(values):
            weight = None if test.weight is None else test.weight[rows] / test.weight[rows].mean()
            plain = metrics.Weighting.plain(int(rows.sum()), weight)
            counts = metrics.confusion(test.y[rows], predicted[rows], test.n_classes, plain)
            decided = metrics.of_decisions(counts, first_ksi)
            yield {
                "aspect": aspect,
                "field": name,
                "level": level,
                "rows": int(rows.sum()),
                "ksi": round(counts[0, first_ksi:].sum()),
                "expected_ksi": float(np.average(p_ksi[rows], weights=weight) * rows.sum()),
                "ksi_recall": float(decided["ksi_recall"][0]),
                "false_alarm_rate": float(decided["false_alarm_rate"][0]),
                "ksi_auc": metrics.auc(is_ksi[rows], p_ksi[rows], weight),
            }
