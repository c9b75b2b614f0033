"""Average marginal effects: how each class's mean probability changes with one variable."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from crashsev.effects.estimates import Estimates
from crashsev.effects.formula import Factor, is_of_levels
from crashsev.effects.likelihood import shares
from crashsev.effects.logit_model import LogitModel

_STEP = 1e-5  # In standard deviations, for a number's derivative.

# The values of some factors, in place of their own.
_Scenario = dict[str, np.ndarray]


class _Change(NamedTuple):
    """`part` is the factor and the column of it that changes, to the values `after`."""

    part: tuple[str, int]
    term: str
    label: str
    after: _Scenario


class _Comparison(NamedTuple):
    """Changes from one baseline, each by `step` units."""

    before: _Scenario
    step: float
    changes: list[_Change]


def marginal_effects(found: Estimates) -> pd.DataFrame:
    """A variable acts through every term that it is in. Errors are by the delta method."""
    model, rows, width = found.model, [], len(found.model.columns)
    n_slopes = width * model.n_utilities
    unknown = [model.columns[at % width] for at in np.flatnonzero(found.unknown[:n_slopes])]
    withheld = {column.parts[0] for column in unknown if len(column.parts) == 1}
    for baseline, step, changes in _comparisons(model):
        before, by_before = shares(found.fit.params, model.design_with(baseline))
        for change in changes:
            after, by_after = shares(found.fit.params, model.design_with(change.after))
            slopes = (by_after - by_before) / step
            errors = np.sqrt(((slopes @ found.covariance) * slopes).sum(1).clip(0))
            figures = np.column_stack([(after - before) / step, errors])
            if change.part in withheld:
                figures[:] = np.nan
            for name, (effect, error) in zip(model.rows.classes, figures):
                rows.append((change.term, change.label, name, effect, error))
    return pd.DataFrame(rows, columns=["term", "label", "class", "effect", "error"])


def _comparisons(model: LogitModel) -> Iterator[_Comparison]:
    """A level, or a term of 0 and 1, changes from its baseline. A number has a derivative."""
    done = set[str]()
    for name, factor in model.factors.items():
        if factor.is_discrete:
            yield _of_levels(name, factor)
            continue
        for variable in factor.variables:
            if variable not in done and not is_of_levels(model.rows.frame[variable]):
                done.add(variable)
                yield _of_a_number(model, name, variable)


def _of_levels(name: str, factor: Factor) -> _Comparison:
    changes = []
    for at, row in enumerate(np.eye(len(factor.names))):
        after = {name: np.broadcast_to(row, factor.values.shape)}
        changes.append(_Change((name, at), factor.names[at], factor.labels[at], after))
    return _Comparison({name: np.zeros_like(factor.values)}, 1, changes)


def _of_a_number(model: LogitModel, first_factor: str, variable: str) -> _Comparison:
    frame = model.rows.frame
    using = {
        name: factor
        for name, factor in model.factors.items()
        if variable in factor.variables and not factor.is_discrete
    }

    def moved(by: float) -> _Scenario:
        values = {variable: frame[variable] + by}
        return {name: f.read(frame[f.variables].assign(**values)) for name, f in using.items()}

    # The cube root balances the error of rounding against that of the curve.
    is_moved = [variable in column.variables(model.factors) for column in model.columns]
    least_step = np.cbrt(model.basis.rounding[is_moved].max(initial=0))
    step = max(_STEP, least_step) * (frame[variable].std() or 1)
    change = _Change((first_factor, 0), variable, f"{variable}, per unit", moved(step))
    return _Comparison(moved(-step), 2 * step, [change])
