"""The report's tables of effects: the conditions, and for papers an ordered logit of every field.

That is Peterson and Harrell's (1990) partial proportional odds model, `P(y <= k) = sigmoid(cut_k -
x @ slopes_k)`, in which only the terms that fail Brant's test have a slope for each cut.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import scipy
from scipy.special import logit

from crashsev.data.dataset import Dataset
from crashsev.effects import estimation
from crashsev.effects.conditions import conditions, to_start_from
from crashsev.effects.estimation import Fit, close_enough
from crashsev.effects.likelihood import Design, shares
from crashsev.effects.terms import CaseControl, Term, choose, design_of, enough
from crashsev.evaluation.significance import LEVEL, holm
from crashsev.io.columns import spaced
from crashsev.preprocessing.splitting import at_most

MOST_ROWS = 1_000_000
_TABLES = "odds_ratios proportional_odds coefficients cut_points marginal_effects fit_statistics"
_AVERAGED_ROWS = 5000
_ROWS_PER_CLASS = 5  # For a term to get a slope of its own at each cut.


def effects(rows: Dataset) -> dict[str, pd.DataFrame]:
    """By name, tables that are empty if there are too few crashes."""
    rows = at_most(rows, MOST_ROWS, seed=0)
    chosen = choose(rows)
    tables = dict.fromkeys(_TABLES.split(), pd.DataFrame())
    tables["fields_left_out"] = pd.DataFrame(chosen.left_out.items(), columns=["field", "reason"])
    if not (terms := chosen.terms):
        return tables
    sample = CaseControl.of(rows)
    binary = sample.fit(terms, rows)
    brant = _proportional_odds(terms, binary, rows, sample)
    failed = brant.index[brant["p_holm"] < LEVEL].tolist() if len(brant) else []
    proportional = [at not in failed for at, term in enumerate(terms) if term.shown]
    free = [at for at in failed if _has_every_class(terms[at], rows)]
    return (
        tables
        | {
            "odds_ratios": conditions(chosen, rows, sample, binary).assign(
                proportional=proportional
            )
        }
        | {"proportional_odds": brant.reset_index(drop=True)}
        | _for_papers(terms, binary, free, rows, sample)
    )


def _for_papers(
    terms: list[Term], binary: Fit, free: list[int], rows: Dataset, sample: CaseControl
) -> dict[str, pd.DataFrame]:
    present, y = np.unique(rows.y, return_inverse=True)
    classes, common = [rows.classes[k] for k in present], np.setdiff1d(range(len(terms)), free)

    def ordered(design: Design) -> Design:
        Z = np.column_stack([-design.X[:, np.add(free, 1).astype(int)], design.X[:, 0]])
        return replace(design, X=design.X[:, common + 1], Z=Z, n_classes=len(classes))

    tolerance, every = close_enough(len(rows)), replace(binary.design, y=y[sample.rows])
    slopes = to_start_from(binary)[1:]
    cuts = [
        [*slopes[free], -_intercept(every, y[sample.rows] >= k, slopes)]
        for k in range(1, len(classes))
    ]
    start = np.concatenate([slopes[common], *cuts])
    fit = estimation.maximise(ordered(every), start, tolerance=tolerance)
    if len(every) < len(rows):  # From the sample's peak, that of all the rows is a step or two.
        every = design_of([term.column for term in terms], y, rows.weight)
        fit = estimation.maximise(ordered(every), fit.params, tolerance=tolerance)
    influence = fit.influence(rows.clusters)
    covariance = (influence.T @ influence).astype(float)
    # A level with no row on one side of a cut has no finite estimate.
    values, errors = np.where(fit.is_flat, np.nan, [fit.params, np.sqrt(covariance.diagonal())])
    at_cuts = np.arange(len(common), len(values)).reshape(len(classes) - 1, -1).T
    places = [(term, "all", at) for at, term in enumerate(common)]
    places += [(term, *one) for term, own in zip(free, at_cuts) for one in zip(classes[1:], own)]
    coefficients = pd.DataFrame(
        {"field": terms[j].field, "level": terms[j].level, "reference": terms[j].reference}
        | {"cut": cut, "coefficient": values[at], "error": errors[at]}
        for j, cut, at in sorted(places, key=lambda place: place[0])
    )
    z = coefficients["coefficient"] / coefficients["error"]
    some = every[spaced(len(every), _AVERAGED_ROWS)]
    some = replace(some, X=some.X.copy("F"))
    changes = _changes(terms, some, lambda one: shares(fit.params, ordered(one)))
    return {
        "coefficients": coefficients.assign(z=z, p=2 * scipy.stats.norm.sf(z.abs())),
        "cut_points": pd.DataFrame(
            {"below": classes[1:], "cut": values[at_cuts[-1]], "error": errors[at_cuts[-1]]}
        ),
        "marginal_effects": pd.DataFrame(
            {"field": term.field, "level": term.level, "class": name, "effect": effect}
            | {"error": np.sqrt(slope @ covariance @ slope)}
            for term, change, slopes in changes
            for name, effect, slope in zip(classes, change, slopes)
        ),
        "fit_statistics": pd.DataFrame(
            [{"rows": len(rows), "clusters": len(influence)} | fit.statistics(len(values))]
        ),
    }


def _intercept(design: Design, is_above: np.ndarray, slopes: np.ndarray) -> float:
    """With these slopes, it gives about the right share of rows above a cut."""
    odds = np.average(np.exp(design.X[:, 1:] @ slopes.astype(np.float32)), weights=design.weight)
    return float(logit(np.average(is_above, weights=design.weight)) - np.log(odds))


def _has_every_class(term: Term, rows: Dataset) -> bool:
    """Or else its own cuts could cross without end."""
    own = rows.y[term.column] if term.reference else rows.y
    return bool(
        (np.bincount(own, minlength=rows.n_classes)[np.unique(rows.y)] >= _ROWS_PER_CLASS).all()
    )


def _changes(
    terms: list[Term], design: Design, shares_of: Callable[[Design], tuple[np.ndarray, np.ndarray]]
) -> Iterator[tuple[Term, np.ndarray, np.ndarray]]:
    """For each term that is shown: the change in each class's mean share, and its slopes."""
    X = design.X[:, 1:]
    for _, places in groupby(range(len(terms)), lambda index: terms[index].field):
        kept = X[:, own := list(places)]
        for reference, alike in groupby(own, lambda index: terms[index].reference):
            X[:, own] = 0 if reference else kept
            before, by_before = shares_of(design)
            for index in (index for index in alike if terms[index].shown):
                X[:, index] += 1
                after, by_after = shares_of(design)
                X[:, index] -= 1
                yield terms[index], after - before, by_after - by_before
        X[:, own] = kept


def _proportional_odds(
    terms: list[Term], binary: Fit, rows: Dataset, sample: CaseControl
) -> pd.DataFrame:
    """Brant's test, by term's place: has it the same effect in a binary logit at every cut?

    It covers the cuts and terms that have enough crashes on both sides.
    """
    uppers = [rows.y >= k for k in np.unique(rows.y)[1:]]
    uppers = [upper for upper in uppers if enough(np.ones(len(rows), bool), rows, upper)]
    if len(uppers) < 2:
        return pd.DataFrame()
    designs = (replace(binary.design, y=1 * upper[sample.rows]) for upper in uppers)
    slopes = to_start_from(binary)[1:]
    fits = [
        binary
        if (one.y == binary.design.y).all()
        else estimation.maximise(
            one, np.append(_intercept(one, one.y, slopes), slopes), tolerance=close_enough(len(one))
        )
        for one in designs
    ]
    gaps = np.diff([fit.params[1:] for fit in fits], axis=0)
    influence = np.diff([fit.influence(sample.clusters)[:, 1:].T for fit in fits], axis=0)
    found = {}
    for at, term in enumerate(terms):
        if not term.reference or all(enough(term.column, rows, upper) for upper in uppers):
            covariance = influence[:, at] @ influence[:, at].T
            statistic = gaps[:, at] @ np.linalg.pinv(covariance) @ gaps[:, at]
            p = scipy.stats.chi2.sf(statistic, len(gaps))
            found[at] = {"field": term.field, "level": term.level, "chi2": statistic, "p": p}
    table = pd.DataFrame.from_dict(found, "index")
    return table.assign(p_holm=holm(table["p"].to_numpy())) if found else table
