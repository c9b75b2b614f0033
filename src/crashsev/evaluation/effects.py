"""Odds ratios from an ordered logit, and marginal effects, with errors clustered by crash."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from crashsev.datasets.dataset import Categories, Dataset
from crashsev.evaluation.bands import banded, is_cyclic
from crashsev.evaluation.significance import holm
from crashsev.models.ordered_logit import OrderedLogit

RARE = "Rarer levels together"
# A level needs this many KSI groups, and as many others, to have an estimate of its own.
MIN_GROUPS = 10
_MOST_LEVELS = 12
_UNPENALISED = 1e-3
_Z = 1.959964


@dataclass
class Term:
    """One column of the design. A number's `level` names its unit, and it has no reference."""

    field: str
    level: str
    reference: str
    column: np.ndarray


def effects(rows: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each term's odds ratio and average effect on P(KSI), and the check of proportional odds."""
    terms = _estimable(list(_terms(rows)), len(rows))
    if not terms:
        return pd.DataFrame(), pd.DataFrame()
    X = np.column_stack([term.column for term in terms]).astype(np.float32)
    model = OrderedLogit(_UNPENALISED).fit(X, rows.y, sample_weight=rows.weight)
    errors = np.linalg.norm(model.influence(X, rows.y, rows.groups, rows.weight), axis=0)
    # Effects on P(KSI) come from a logit of KSI alone, so that they hold without proportional odds.
    binary = OrderedLogit(_UNPENALISED).fit(X, rows.is_ksi, sample_weight=rows.weight)
    influence = binary.influence(X, rows.is_ksi, rows.groups, rows.weight)
    covariance, log_odds = influence.T @ influence, X @ binary.coef_ - binary.cuts_
    found = []
    for index, term in enumerate(terms):
        siblings = [
            i for i, other in enumerate(terms) if term.reference and other.field == term.field
        ]
        effect, slope = _marginal_effect(X, log_odds, binary.coef_, index, siblings, rows.weight)
        effect_margin = _Z * np.sqrt(slope @ covariance @ slope)
        coef, margin = model.coef_[index], _Z * errors[index]
        ratios = np.exp(np.clip([coef, coef - margin, coef + margin], -30, 30))
        found.append(
            {"field": term.field, "level": term.level, "reference": term.reference}
            | dict(zip(("odds_ratio", "low", "high"), ratios))
            | {
                "effect": effect,
                "effect_low": effect - effect_margin,
                "effect_high": effect + effect_margin,
            }
        )
    return pd.DataFrame(found), _proportional_odds(terms, X, rows)


def _terms(rows: Dataset) -> Iterator[Term]:
    for name, values in rows.inputs.items():
        if name in (rows.declaration.coordinates or ()):
            continue
        if isinstance(values, Categories) or is_cyclic(name):
            yield from _levels(name, banded(name, values), rows)
            continue
        missing = np.isnan(values)
        if missing.all() or not (spread := np.nanstd(values, dtype=float)):
            continue
        unit = 10.0 ** np.floor(np.log10(spread) + 0.5)
        centred = np.nan_to_num(values - np.nanmedian(values)) / unit
        yield Term(name, f"per {unit:,g} more", "", centred)
        if _enough(missing, rows) and _enough(~missing, rows):
            yield Term(f"{name} recorded", "No", "Yes", missing)


def _levels(name: str, values: Categories, rows: Dataset) -> Iterator[Term]:
    """Against the commonest level. What is too rare even when pooled counts with that level."""
    commonest, *others = np.argsort(-values.counts(), kind="stable")[:_MOST_LEVELS]
    reference, rest = values.labels[commonest], values.codes != commonest
    if not _enough(~rest, rows):
        return
    for code in sorted(others):
        if _enough(column := values.codes == code, rows):
            yield Term(name, values.labels[code], reference, column)
            rest &= ~column
    if _enough(rest, rows):
        yield Term(name, RARE, reference, rest)


def _enough(chosen: np.ndarray, rows: Dataset, upper: np.ndarray | None = None) -> bool:
    upper = rows.is_ksi if upper is None else upper
    return all(len(np.unique(rows.groups[chosen & side])) >= MIN_GROUPS for side in (upper, ~upper))


def _estimable(terms: list[Term], n: int) -> list[Term]:
    """Leave out each term that earlier ones all but determine."""
    if not terms:
        return []
    X = np.column_stack([term.column for term in terms]).astype(float)
    rest = np.atleast_2d(np.corrcoef(X.T))
    kept: list[Term] = []
    for index, term in enumerate(terms):
        if rest[index, index] > 0.02 and len(kept) < n // 10:
            kept.append(term)
            rest = rest - np.outer(rest[index], rest[index]) / rest[index, index]
    return kept


def _marginal_effect(
    X: np.ndarray,
    log_odds: np.ndarray,
    coef: np.ndarray,
    index: int,
    siblings: list[int],
    weight: np.ndarray | None,
) -> tuple[float, np.ndarray]:
    """The mean change in P(KSI) from the reference to this level, or from one unit more.

    Also gives its slope by each coefficient, then by the cut.
    """
    start = log_odds - X[:, siblings] @ coef[siblings]
    before, after = expit(start), expit(start + coef[index])
    w = 1 if weight is None else weight / weight.mean()
    change = w * (after * (1 - after) - before * (1 - before))
    slope = np.append(change.astype(np.float32) @ X / len(X), -change.mean())
    slope[siblings] = 0
    slope[index] += np.mean(w * after * (1 - after))
    return float(np.mean(w * (after - before))), slope


def _proportional_odds(terms: list[Term], X: np.ndarray, rows: Dataset) -> pd.DataFrame:
    """Brant's test: does a term have the same effect in a binary logit at every cut?

    It covers the cuts and terms that have enough crashes on both sides.
    """
    everyone = np.ones(len(rows), bool)
    cuts = [upper for k in np.unique(rows.y)[1:] if _enough(everyone, rows, upper := rows.y >= k)]
    if len(cuts) < 2:
        return pd.DataFrame()
    fits = [OrderedLogit(0.1).fit(X, upper, sample_weight=rows.weight) for upper in cuts]
    pulls = [fit.influence(X, upper, rows.groups, rows.weight) for fit, upper in zip(fits, cuts)]
    found = []
    for index, term in enumerate(terms):
        if not term.reference or all(_enough(term.column, rows, upper) for upper in cuts):
            gaps = np.diff([fit.coef_[index] for fit in fits])
            pull = np.diff([pull[:, index] for pull in pulls], axis=0)
            statistic = gaps @ np.linalg.pinv(pull @ pull.T) @ gaps
            p = stats.chi2.sf(statistic, len(gaps))
            found.append({"field": term.field, "level": term.level, "chi2": statistic, "p": p})
    table = pd.DataFrame(found)
    return table.assign(p_holm=holm(table["p"].to_numpy())) if found else table
