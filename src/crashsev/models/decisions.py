"""Rules that turn calibrated probabilities into a class.

Every rule is a table of gains, true class by predicted class. The highest expected gain wins.
"""

from typing import NamedTuple

import numpy as np

from crashsev.data.dataset import Sample
from crashsev.settings.sections import Rule

# How sure it is that new rows meet the recall floor.
CONFIDENCE = 0.95
_EVEN_ODDS = 0.5  # An aim is no floor: it is as likely to be passed as to be missed.
_AIMS = (0.5, 0.8, 0.9, 0.95)
_TIE_BREAK = 1e-9


class DecisionRule(NamedTuple):
    """The rule in use, and what the rules need to know."""

    rule: Rule
    recall_floor: float
    costs: list[list[float]] | None


def decide(probabilities: np.ndarray, gains: np.ndarray | None = None) -> np.ndarray:
    """Without `gains` the likeliest class wins. A tie goes to the more severe class."""
    expected = probabilities if gains is None else probabilities @ gains
    return expected.shape[1] - 1 - expected[:, ::-1].argmax(1)


def fit_rules(
    p: np.ndarray, rows: Sample, goal: DecisionRule, refitted: np.ndarray | None = None
) -> dict[Rule, np.ndarray]:
    """Each rule's gains, from calibrated out-of-fold probabilities.

    `refitted` has the same rows' from the model that will use them, if that is another.
    """
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    shares, is_ksi = np.average(p, 0, weight), np.arange(p.shape[1]) >= rows.first_ksi
    threshold = _tolerance_bound(p, rows, goal.recall_floor, refitted)
    at_the_floor = (is_ksi[:, None] == is_ksi) * np.where(is_ksi, 1 - threshold, threshold)
    rules: dict[Rule, np.ndarray] = {
        "likeliest": np.eye(p.shape[1]),
        "macro_f1": np.diag(_macro_f1_weights(p, rows.y, weight, shares)),
        "balanced_accuracy": moved_thresholds(shares),
        "recall_floor": at_the_floor + _TIE_BREAK * np.eye(len(is_ksi)),
    }
    return rules | {"least_cost": -np.array(goal.costs)} if goal.costs else rules


def moved_thresholds(shares: np.ndarray) -> np.ndarray:
    """The class that is likeliest relative to its share wins, which maximises balanced accuracy."""
    return np.diag(np.divide(1, shares, out=np.zeros(len(shares)), where=shares > 0))


def _macro_f1_weights(
    p: np.ndarray, y: np.ndarray, weight: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Search one class's weight at a time.

    Rare classes make the observed score jagged, so each row counts half as its true class and half
    as its predicted probabilities.
    """
    k = p.shape[1]
    truth = (np.eye(k)[y] + p) / 2 * weight[:, None]

    each, totals = np.arange(len(p)), truth.sum(0)

    def score(weights: np.ndarray) -> float:
        predicted = (p * weights).argmax(1)
        hits = np.bincount(predicted, truth[each, predicted], k)
        return float(np.mean(2 * hits / (totals + np.bincount(predicted, weight, k))))

    weights = shares**-0.5
    for span in (2.0, 0.6, 0.2):
        for label in range(1, k):
            factors = np.exp(sorted(np.linspace(-span, span, 21), key=abs))
            trials = [np.where(np.arange(k) == label, weights * f, weights) for f in factors]
            weights = max(trials, key=score)
    return weights


def thresholds(
    p: np.ndarray, rows: Sample, gains: np.ndarray, refitted: np.ndarray | None = None
) -> dict[str, float]:
    """The risk from which these gains flag about as many rows, and those for some recalls."""
    unflagged = np.mean(decide(p, gains) < rows.first_ksi)
    in_use = np.quantile(p[:, rows.first_ksi :].sum(1), unflagged)
    bounds = {f"{aim:.0%}": _tolerance_bound(p, rows, aim, refitted, _EVEN_ODDS) for aim in _AIMS}
    return {"in use": float(in_use)} | bounds


def _tolerance_bound(
    p: np.ndarray,
    rows: Sample,
    floor: float,
    refitted: np.ndarray | None,
    confidence: float = CONFIDENCE,
) -> float:
    """The highest risk that is sure enough to lie under `floor` of new KSI rows.

    It is 0 if the crashes are too few to be that sure of any.
    """
    from scipy.special import betaincinv

    if not (severe := rows.y >= rows.first_ksi).any():
        return 0.0
    risks = p[:, rows.first_ksi :].sum(1)
    each = np.ones(severe.sum()) if rows.weight is None else rows.weight[severe]
    found, each = risks[severe], each / each.sum()
    # As many independent rows as would tell as much, as a crash's rows are correlated.
    crashes = 1 / (np.bincount(rows.groups[severe], each) ** 2).sum()
    order = np.argsort(found, kind="stable")
    missed = crashes * (np.cumsum(each[order]) - each[order])
    if not (sure := betaincinv(missed + 1, crashes - missed, confidence) <= 1 - floor).any():
        return 0.0
    bound = found[order][sure][-1]
    if refitted is not None:  # With more rows it is bolder, so it has to flag as many at least.
        same_share = np.quantile(refitted[:, rows.first_ksi :].sum(1), np.mean(risks < bound))
        bound = same_share if confidence == _EVEN_ODDS else min(bound, same_share)
    return float(bound - 10 * _TIE_BREAK)
