"""What the model leans on, where it is weak, and what each threshold does, on rows new to it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from crashsev.data.dataset import Dataset, stacked
from crashsev.evaluation import levels, metrics
from crashsev.evaluation.metrics import auc
from crashsev.io.columns import RARE, Categories, Inputs, Row, Values, take
from crashsev.models.ensemble import Ensemble, Trial
from crashsev.preprocessing.splitting import at_most
from crashsev.schema.meanings import COORDINATES, Meaning

# Larger data is explained from samples of these sizes.
PERMUTED_ROWS = 2000
SHAP_ROWS = 400
_WEAKNESS_ROWS = 500_000
# Of the fields, by their SHAP values. Shuffling them all would cost the square of their number.
_MOST_PERMUTED = 100
_MOST_LEVELS = 10
REMAINDER = "(remainder)"


def explain(best: Ensemble, trials: Sequence[Trial], shown: Inputs) -> dict[str, pd.DataFrame]:
    """`best` is the saved model. `shown` has its inputs for all rows, as a table may show them."""
    samples = [at_most(rows, _WEAKNESS_ROWS, seed=0) for _, rows in trials]
    scored = [model.predict_proba(rows.inputs) for (model, _), rows in zip(trials, samples)]
    predicted = np.concatenate([model.decide(p) for (model, _), p in zip(trials, scored)])
    test, fields = stacked(samples), list(shown)
    test = replace(test, inputs=take(shown, test.row))
    p_ksi, shap = np.concatenate(scored)[:, test.first_ksi :].sum(1), _shap(trials, shown)
    # In cross-validation the saved model has seen these rows, so each fold's own thresholds flag.
    flags = {"in use": predicted >= test.first_ksi}
    for aim in best.thresholds.keys() - flags.keys():
        own = np.repeat([model.thresholds[aim] for model, _ in trials], list(map(len, samples)))
        flags[aim] = p_ksi >= own
    sizes = shap["shap"].abs().groupby(shap["field"]).mean()[fields]
    leading = sizes.nlargest(_MOST_PERMUTED).index if sizes.any() else fields
    importance = _lost(trials, [name for name in fields if name in leading])
    importance = importance.reindex(pd.Index(fields, name="field")).assign(shap=sizes)
    importance = importance.reset_index().sort_values(["shap", "permutation"], ascending=False)
    return {
        "importance": importance,
        "shap": shap,
        "thresholds": pd.DataFrame(_thresholds(best, test, flags)),
        "subgroups": pd.DataFrame(_subgroups(test, p_ksi, predicted)),
    }


def _lost(trials: Sequence[Trial], fields: Collection[str]) -> pd.DataFrame:
    """By field, the ROC-AUC that shuffling it costs."""
    found = []
    for model, test in trials:
        rows = at_most(test, PERMUTED_ROWS // len(trials), seed=0)
        repeats = min(max(1, PERMUTED_ROWS // len(trials) // len(rows)), 5)
        lost = permutation_importance(model.predict_proba, rows, repeats, fields=fields)
        found += [(name, lost[name].mean()) for name in fields]
    table = pd.DataFrame(found, columns=["field", "permutation"])
    return table.groupby("field", sort=False).mean().fillna(0)


def _shap(trials: Sequence[Trial], shown: Inputs) -> pd.DataFrame:
    """A row for each field of each sampled case, with its value, its level and its SHAP value.

    A case's `base_value` and SHAP values add up to the model's log-odds of KSI. The last of them
    is the remainder: what calibration adds, and the members that have no SHAP values.
    """
    samples = [at_most(test, SHAP_ROWS // len(trials), seed=0) for _, test in trials]
    parts = [_attributed(model, rows, shown) for (model, _), rows in zip(trials, samples)]
    rows, attributed = stacked(samples), pd.concat(parts, ignore_index=True)
    inputs, tables = take(shown, rows.row), []
    readable = levels.readable(inputs, rows.declaration)
    for name in (*shown, REMAINDER):
        value = level = np.full(len(rows), "")
        # A single crash's point is never given.
        if name in readable and rows.declaration.meaning(name) not in (
            *COORDINATES,
            Meaning.MILEPOST,
        ):
            value = _as_text(inputs[name])
            level = _as_text(levels.banded(name, readable[name], rows.declaration))
        own = {"field": name, "level": level, "shap": attributed["shap", name], "value": value}
        tables.append(pd.DataFrame(own | {"base_value": attributed["base", ""], "row": rows.row}))
    return pd.concat(tables, ignore_index=True).round(6)


def _attributed(model: Ensemble, rows: Dataset, fields: Collection[str]) -> pd.DataFrame:
    found = model.contributions(rows.inputs, rows.first_ksi)
    shap = {("shap", name): found.get(name, np.zeros(len(rows))) for name in fields}
    p_ksi = model.predict_proba(rows.inputs)[:, rows.first_ksi :].sum(1)
    unexplained = logit(p_ksi) - sum(shap.values())
    base = unexplained.mean()
    return pd.DataFrame(shap | {("shap", REMAINDER): unexplained - base, ("base", ""): base})


def _as_text(values: Values) -> np.ndarray:
    if isinstance(values, Categories):
        return np.array(values.labels, object)[values.codes]
    return np.array(
        ["" if np.isnan(x) else np.format_float_positional(x, trim="-") for x in values]
    )


def _thresholds(best: Ensemble, test: Dataset, flags: dict[str, np.ndarray]) -> Iterator[Row]:
    """The thresholds come from the training rows, and the counts from these."""
    weight = np.ones(len(test)) if test.weight is None else test.weight / test.weight.mean()
    for aim, threshold in best.thresholds.items():
        others, alarms, missed, found = np.bincount(2 * test.is_ksi + flags[aim], weight, 4).round()
        counts = {
            "found": found,
            "ksi": found + missed,
            "false_alarms": alarms,
            "others": alarms + others,
        }
        yield {"aim": aim, "threshold": threshold, **{name: int(n) for name, n in counts.items()}}


def _groups(test: Dataset) -> Iterator[tuple[str, str, str, np.ndarray]]:
    """Each aspect and its field, with its commonest levels and their rows, then the rest."""
    aspects = list(levels.aspects(test))
    if test.year is not None:
        years, codes = np.unique(test.year, return_inverse=True)
        labels = tuple(f"{year:g}".replace("nan", "Unknown") for year in years)
        aspects.append(("Year", "year", Categories(codes, labels)))
    for aspect, name, values in aspects:
        counts = values.counts()
        commonest = [c for c in np.argsort(-counts, kind="stable") if values.labels[c] != RARE]
        shown = sorted(commonest[: None if aspect == "Year" else _MOST_LEVELS])
        yield from ((aspect, name, values.labels[c], values.codes == c) for c in shown if counts[c])
        if (rest := ~np.isin(values.codes, shown)).any():
            yield aspect, name, RARE, rest


def _subgroups(test: Dataset, p_ksi: np.ndarray, predicted: np.ndarray) -> Iterator[Row]:
    for aspect, name, level, rows in _groups(test):
        weight = None if test.weight is None else test.weight[rows] / test.weight[rows].mean()
        plain = metrics.Resamples.plain(int(rows.sum()), weight)
        counts = metrics.confusion(test.y[rows], predicted[rows], test.n_classes, plain)
        decided = metrics.of_decisions(counts, test.first_ksi)
        yield {
            "aspect": aspect,
            "field": name,
            "level": level,
            "rows": int(rows.sum()),
            "ksi": round(counts[0, test.first_ksi :].sum()),
            "expected_ksi": float(np.average(p_ksi[rows], weights=weight) * rows.sum()),
            "ksi_recall": float(decided["ksi_recall"][0]),
            "false_alarm_rate": float(decided["false_alarm_rate"][0]),
            "ksi_auc": metrics.auc(test.is_ksi[rows], p_ksi[rows], weight),
        }


def permutation_importance(
    predict_proba: Callable[[Inputs], np.ndarray],
    rows: Dataset,
    repeats: int,
    seed: int = 0,
    fields: Collection[str] = (),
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
    return {
        name: whole - np.array([shuffled(name, o) for o in orders])
        for name in fields or rows.inputs
    }
