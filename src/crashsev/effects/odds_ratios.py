"""What goes with severe outcomes, other fields held equal: changes in risk, and odds ratios."""

from collections.abc import Iterator
from itertools import groupby
from statistics import NormalDist

import numpy as np
import pandas as pd
import scipy

from crashsev.data.dataset import Dataset
from crashsev.effects.partial_odds import PartialOdds
from crashsev.effects.terms import Term, choose, enough, is_blank
from crashsev.evaluation.levels import RARE
from crashsev.evaluation.significance import LEVEL, holm
from crashsev.preprocessing.splitting import at_most
from crashsev.schema.lexicon import is_label

MOST_ROWS = 1_000_000
_TABLES = "odds_ratios proportional_odds coefficients cut_points marginal_effects fit_statistics"
_AVERAGED_ROWS = 10_000
_Z = NormalDist().inv_cdf(1 - LEVEL / 2)
_ROWS_PER_CLASS = 5  # For a term to get a slope of its own at each cut.


def effects(rows: Dataset) -> dict[str, pd.DataFrame]:
    """By name, tables that are empty if there are too few crashes."""
    rows = at_most(rows, MOST_ROWS, seed=0)
    terms, left_out = choose(rows)
    tables = dict.fromkeys(_TABLES.split(), pd.DataFrame())
    tables["fields_left_out"] = pd.DataFrame(left_out.items(), columns=["field", "reason"])
    if not terms:
        return tables
    X = np.column_stack([term.column.astype(np.float32) for term in terms])

    def fit(y: np.ndarray, free: list[int] | None = None) -> PartialOdds:
        return PartialOdds.fit(X, y, rows.groups, rows.weight, free or ())

    # Changes in KSI risk come from a logit of KSI alone, so they hold without proportional odds.
    binary, everyone = fit(rows.is_ksi), np.ones(len(rows), bool)
    steps = np.unique(rows.y)[1:]
    checked = [k for k in steps if enough(everyone, rows, rows.y >= k)]
    by_cut = {k: binary if k == rows.first_ksi else fit(rows.y >= k) for k in checked}
    brant = _proportional_odds(terms, by_cut, rows)
    failed = brant.index[brant["p_holm"] < LEVEL].tolist() if len(brant) else []
    free = [j for j in failed if _has_every_class(terms[j], rows)]
    ordered = fit(rows.y, free) if len(steps) > 1 else binary

    names = pd.DataFrame(
        {"field": t.field, "level": t.level, "reference": t.reference} for t in terms
    )
    shown, cuts = np.array([term.shown for term in terms]), [rows.classes[k] for k in steps]
    at_ksi = ordered.at[:-1, min(int((steps < rows.first_ksi).sum()), len(steps) - 1)]
    slopes, errors = ordered.params[at_ksi], ordered.errors[at_ksi]
    # A ratio that clearly points against the change in KSI risk is no summary of the term either.
    is_clear = np.maximum(np.abs(slopes / errors), np.abs(binary.params / binary.errors)[:-1]) > _Z
    failed += np.flatnonzero(is_clear & (slopes * binary.params[:-1] < 0)).tolist()
    for j in set(failed) - set(free):
        slopes[j], errors[j] = binary.params[j], binary.errors[j]
    ratios = np.exp((slopes[:, None] + np.outer(errors, [0, -_Z, _Z])).clip(-30, 30))
    odds = names.assign(odds_ratio=ratios[:, 0], low=ratios[:, 1], high=ratios[:, 2])
    odds = pd.concat([odds, _risks(terms, X, binary, rows)], axis=1)
    odds = odds.assign(proportional=~odds.index.isin(failed))[shown]
    odds["q"] = scipy.stats.false_discovery_control(odds["p"])
    odds["finding"] = odds["q"] < LEVEL
    return tables | {
        "odds_ratios": odds.reset_index(drop=True),
        "proportional_odds": brant.reset_index(drop=True),
        "coefficients": _coefficients(names, ordered, cuts, free),
        "cut_points": pd.DataFrame(
            {
                "below": cuts,
                "cut": ordered.params[ordered.at[-1]],
                "error": ordered.errors[ordered.at[-1]],
            }
        ),
        "marginal_effects": pd.DataFrame(_marginal_effects(terms, X, ordered, rows)),
        "fit_statistics": _fit_statistics(ordered, rows),
    }


def ranked(odds_ratios: pd.DataFrame) -> pd.DataFrame:
    """The findings about a known level or a number, by the change in risk that is sure."""
    if odds_ratios.empty:
        return odds_ratios
    found = odds_ratios[odds_ratios["finding"] & odds_ratios["is_a_condition"]]
    sure = found[["effect_low", "effect_high"]].abs().min(axis=1)
    plain = found["ksi"] / found["rows"] - found["reference_ksi"] / found["reference_rows"]
    found = found.assign(against_the_counts=found["effect"] * plain < 0)
    return found.loc[sure.sort_values(ascending=False, kind="stable").index]


def _has_every_class(term: Term, rows: Dataset) -> bool:
    """Or else its own cuts could cross without end."""
    own = rows.y[term.column] if term.reference else rows.y
    return bool(
        (np.bincount(own, minlength=rows.n_classes)[np.unique(rows.y)] >= _ROWS_PER_CLASS).all()
    )


def _changes(
    terms: list[Term], X: np.ndarray, model: PartialOdds, rows: Dataset
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each term: the classes' mean shares at its reference, their changes, and the errors."""
    step = len(rows) // _AVERAGED_ROWS + 1
    X = np.array(X[::step], order="F")
    weight = np.ones(len(X)) if rows.weight is None else rows.weight[::step]
    weight = weight / weight.sum()
    for _, places in groupby(range(len(terms)), lambda index: terms[index].field):
        kept = X[:, own := list(places)]
        for reference, alike in groupby(own, lambda index: terms[index].reference):
            X[:, own] = 0 if reference else kept
            before, by_before = model.shares(X, weight)
            for index in alike:
                X[:, index] += 1
                after, by_after = model.shares(X, weight)
                X[:, index] -= 1
                slope = by_after - by_before
                yield before, after - before, np.sqrt(((slope @ model.covariance) * slope).sum(1))
        X[:, own] = kept


def _risks(terms: list[Term], X: np.ndarray, binary: PartialOdds, rows: Dataset) -> pd.DataFrame:
    """With the plain counts behind each change. A number's are those of all its rows."""
    found, p = [], 2 * scipy.stats.norm.sf(np.abs(binary.params / binary.errors))
    for index, (term, changes) in enumerate(zip(terms, _changes(terms, X, binary, rows))):
        baseline, change, error = (values[1] for values in changes)
        others = [t.column for t in terms if t.field == term.field and t.reference]
        reference = ~np.any([np.zeros(len(rows), bool), *others], axis=0)
        own = term.column if term.reference else reference
        found.append(
            {
                "effect": change,
                "effect_low": change - _Z * error,
                "effect_high": change + _Z * error,
                "baseline_risk": baseline,
                "rows": own.sum(),
                "ksi": rows.is_ksi[own].sum(),
                "reference_rows": reference.sum(),
                "reference_ksi": rows.is_ksi[reference].sum(),
                "is_a_condition": not (
                    is_blank(term) or term.level == RARE or is_label("other", term.level)
                ),
                "p": p[index],
            }
        )
    return pd.DataFrame(found)


def _marginal_effects(
    terms: list[Term], X: np.ndarray, model: PartialOdds, rows: Dataset
) -> Iterator[dict[str, object]]:
    classes = [rows.classes[label] for label in np.unique(rows.y)]
    for term, (_, changes, errors) in zip(terms, _changes(terms, X, model, rows)):
        for name, change, error in zip(classes, changes, errors) if term.shown else ():
            names = {"field": term.field, "level": term.level, "class": name}
            yield names | {"effect": change, "error": error}


def _coefficients(
    names: pd.DataFrame, model: PartialOdds, cuts: list[str], free: list[int]
) -> pd.DataFrame:
    """A free term has a row for each cut, which is named for the least class above it."""
    places = [(j, k) for j in range(len(names)) for k in range(len(cuts) if j in free else 1)]
    term, cut = np.array(places).T
    value, error = model.params[model.at[term, cut]], model.errors[model.at[term, cut]]
    return names.loc[term].assign(
        cut=[cuts[k] if j in free else "all" for j, k in places],
        coefficient=value,
        error=error,
        z=value / error,
        p=2 * scipy.stats.norm.sf(np.abs(value / error)),
    )


def _fit_statistics(model: PartialOdds, rows: Dataset) -> pd.DataFrame:
    counts = np.bincount(rows.y, rows.weight)
    shares, k = counts[counts > 0] / counts.sum(), len(model.params)
    fitted, null = model.log_likelihood, len(rows) * shares @ np.log(shares)
    statistics = {
        "rows": len(rows),
        "clusters": len(model.influence),
        "parameters": k,
        "log_likelihood": fitted,
        "null_log_likelihood": null,
        "mcfadden_r2": 1 - fitted / null,
        "aic": 2 * k - 2 * fitted,
        "bic": k * np.log(len(rows)) - 2 * fitted,
    }
    return pd.DataFrame([statistics])


def _proportional_odds(
    terms: list[Term], fits: dict[int, PartialOdds], rows: Dataset
) -> pd.DataFrame:
    """Brant's test, by term's place: has it the same effect in a binary logit at every cut?

    It covers the cuts and terms that have enough crashes on both sides.
    """
    found, uppers = {}, [rows.y >= k for k in fits]
    for index, term in enumerate(terms if len(fits) > 1 else ()):
        if not term.reference or all(enough(term.column, rows, upper) for upper in uppers):
            gaps = np.diff([fit.params[index] for fit in fits.values()])
            influence = np.diff([fit.influence[:, index] for fit in fits.values()], axis=0)
            statistic = gaps @ np.linalg.pinv(influence @ influence.T) @ gaps
            p = scipy.stats.chi2.sf(statistic, len(gaps))
            found[index] = {"field": term.field, "level": term.level, "chi2": statistic, "p": p}
    table = pd.DataFrame.from_dict(found, "index")
    return table.assign(p_holm=holm(table["p"].to_numpy())) if found else table
