"""Which conditions go with KSI: plain rates, and then what is left once they are adjusted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, stdtr

from crashsev.data.dataset import Dataset
from crashsev.effects import estimation
from crashsev.effects.adjustment import held_equal
from crashsev.effects.estimation import Fit, close_enough
from crashsev.effects.shrinkage import shrink
from crashsev.effects.terms import CaseControl, Term, Terms, is_blank
from crashsev.evaluation.significance import LEVEL
from crashsev.io.columns import RARE, Row, spaced
from crashsev.schema.lexicon import is_label
from crashsev.schema.meanings import Known

_STARTS_WITHIN = 3  # Log-odds. A larger estimate is one that ran away, and no help to the next fit.
_AVERAGED_ROWS = 10_000
HEADLINES = 3
_LEAD_LEVEL = 0.1  # Twice the false discovery rate of a finding.


def conditions(chosen: Terms, rows: Dataset, sample: CaseControl, whole: Fit) -> pd.DataFrame:
    """A row for each term that is shown. Its odds ratio and its changes in risk are of one logit.

    `whole` is the logit of KSI on every term, fitted on `sample`.
    A number's `effect` is for one more unit, and its `size` from its lowest band to its highest.
    """
    d, shown = rows.declaration, [term for term in chosen.terms if term.shown]
    fitted = {id(term): own for term, *own in _adjusted(chosen, rows, sample, whole)}
    estimates, errors, log_odds, weights, held = zip(*(fitted[id(term)] for term in shown))
    spans = np.array([term.span for term in shown])
    shrunk = np.array(shrink(np.array(estimates) * spans, np.array(errors) * spans)).T
    found = []
    for term, bounds, before, weight in zip(shown, shrunk, log_odds, weights):
        baseline, *risks = (weight @ expit(before + one / term.span) for one in (0, *bounds))
        lower, upper = (expit(before + bounds[:, None] * end) @ weight for end in term.ends)
        changes = dict(zip(("effect", "effect_low", "effect_high"), np.array(risks) - baseline))
        names = {"field": term.field, "level": term.level, "reference": term.reference}
        ratios = dict(zip(("odds_ratio", "low", "high"), np.exp(bounds / term.span)))
        found.append(names | ratios | changes | {"baseline_risk": baseline})
        found[-1] |= dict(zip(("size", "size_low", "size_high"), upper - lower)) | _plain(
            term, rows
        )
    table = pd.DataFrame(found).assign(unshrunk_odds_ratio=np.exp(estimates), held_equal=held)
    meanings = [d.meaning(term.field) for term in shown]
    table["is_a_condition"] = [one.actionable and _is_known(t) for one, t in zip(meanings, shown)]
    table["p"] = 2 * stdtr(rows.clusters.freedom, -np.abs(np.divide(estimates, errors)))
    table["q"] = scipy.stats.false_discovery_control(table["p"])
    # What is looked into more after a severe crash would stand out whatever its effect.
    is_fair = np.array([meaning.known != Known.EITHER for meaning in meanings])
    table["finding"] = (table["q"] < LEVEL) & (shrunk[:, 1] * shrunk[:, 2] > 0) & is_fair
    return table


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """The findings that an authority can act on, largest first."""
    if table.empty:
        return table
    found = table[table["finding"] & table["is_a_condition"]]
    plain = found["rate"] - found["reference_rate"]
    found = found.assign(against_the_counts=found["size"] * plain <= 0)
    return found.sort_values("size", key=np.abs, ascending=False, kind="stable")


def headlines(table: pd.DataFrame, rows: Dataset) -> list[Row]:
    """The largest rises that the plain rates bear out, one for each meaning, and then any falls."""
    found = [row for row in ranked(table).to_dict("records") if not row["against_the_counts"]]
    by_meaning: dict[str, Row] = {}
    for row in sorted(found, key=lambda row: row["size"] < 0):
        # Of its field's other rises, the one that accounts for the most KSI.
        others = [one for one in found if one["field"] == row["field"] and one is not row]
        rises = (one for one in others if min(one["size"], row["size"]) > 0)
        runner_up = max(rises, key=lambda one: one["size"] * one["rows"], default=None)
        by_meaning.setdefault(
            rows.declaration.meaning(row["field"]), row | {"runner_up": runner_up}
        )
    return list(by_meaning.values())[:HEADLINES]


def strongest_lead(table: pd.DataFrame) -> Row | None:
    """The clearest rise that narrowly fails to be a finding, if there is one."""
    if table.empty:
        return None
    is_rise = (table["unshrunk_odds_ratio"] > 1) & (table["rate"] > table["reference_rate"])
    leads = table[table["is_a_condition"] & is_rise & (table["q"] < _LEAD_LEVEL)].sort_values("p")
    return next((row | {"runner_up": None} for row in leads.to_dict("records")), None)


def to_start_from(fit: Fit) -> np.ndarray:
    return fit.params.clip(-_STARTS_WITHIN, _STARTS_WITHIN)


def _is_known(term: Term) -> bool:
    return not (is_blank(term) or term.level == RARE or is_label("other", term.level))


def _adjusted(
    chosen: Terms, rows: Dataset, sample: CaseControl, whole: Fit
) -> Iterator[tuple[Term, float, float, np.ndarray, np.ndarray, str]]:
    """Each term's coefficient and error, some rows' log-odds without it, their weights, and the
    fields that were held equal. Fields that hold the same ones equal share a model.
    """
    d, every, clusters = rows.declaration, whole.design, sample.clusters
    fields = list(dict.fromkeys(term.field for term in chosen.terms))
    models: dict[frozenset[str], list[str]] = {}
    for name in fields:
        models.setdefault(
            frozenset([name, *held_equal(name, fields, d, chosen.overlap)]), []
        ).append(name)
    slopes, information = to_start_from(whole), -whole.found.hessian
    for included, judged in models.items():
        places = [at for at, term in enumerate(chosen.terms) if term.field in included]
        terms = [chosen.terms[at] for at in places]
        design = replace(every, X=every.X[:, kept := [0, *np.add(places, 1)]])
        # The terms that are kept take up what those that are left out did, as in a linear model.
        ridge = information[np.ix_(kept, kept)] + np.eye(len(kept))
        start = np.linalg.solve(ridge, information[kept] @ slopes + slopes[kept])
        fit = estimation.maximise(design, start, tolerance=close_enough(len(design)))
        asked = [at for at, term in enumerate(terms, 1) if term.field in judged]
        errors = np.zeros(len(terms) + 1)
        errors[asked] = np.linalg.norm(fit.influence(clusters, asked), axis=0).clip(1e-6)
        errors[fit.is_flat] = estimation.MOST_DEVIATION
        some = design[spaced(len(design), _AVERAGED_ROWS)]
        some = replace(some, X=some.X.astype(float, order="F"))
        log_odds, share = some.X @ fit.params, some.weight / some.weight.sum()
        for at, term in enumerate(terms, 1):
            if term.field in judged:
                own = [
                    j
                    for j, t in enumerate(terms, 1)
                    if t.field == term.field and t.reference == term.reference
                ]
                before = log_odds - some.X[:, own] @ fit.params[own]
                held = "; ".join(name for name in fields if name in included - {term.field})
                yield term, fit.params[at], errors[at], before, share, held


def _plain(term: Term, rows: Dataset) -> Row:
    """With nothing held equal. A number's are those of its highest band and its lowest."""
    found: Row = {}
    for prefix, (label, own) in zip(("", "reference_"), term.compared):
        n, ksi = np.count_nonzero(own), np.count_nonzero(severe := own & rows.is_ksi)
        rate = ksi / n if rows.weight is None else rows.weight @ severe / (rows.weight @ own)
        counts = {"band": label, "rows": n, "ksi": ksi, "rate": rate}
        found |= {prefix + name: value for name, value in counts.items()}
    return found
