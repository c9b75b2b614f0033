"""Average marginal effects: how each class's mean probability changes with one variable."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crashsev.effects.estimates import Estimates
from crashsev.effects.formula import is_of_levels
from crashsev.effects.likelihood import shares
from crashsev.effects.logit_model import LogitModel

_STEP = 1e-5  # In standard deviations, for a number's derivative.

# The values of some factors, in place of their own.
_Scenario = dict[str, np.ndarray]


def marginal_effects(found: Estimates) -> pd.DataFrame:
    """A variable acts through every term that it is in. Errors are by the delta method."""
    model, rows, width = found.model, [], len(found.model.columns)
    fixed = found.unknown[: width * found.fit.design.n_utilities].reshape(-1, width).sum(0)
    withheld = {
        c.parts[0]
        for c, is_unknown in zip(model.columns, fixed)
        if is_unknown and len(c.parts) == 1
    }
    for low, step, highs in _scenarios(model):
        before, by_before = shares(found.fit.params, model.design_with(low))
        for part, names, high in highs:
            after, by_after = shares(found.fit.params, model.design_with(high))
            slopes = (by_after - by_before) / step
            errors = np.sqrt(((slopes @ found.covariance) * slopes).sum(1).clip(0))
            figures = np.column_stack([(after - before) / step, errors]) + (
                np.nan if part in withheld else 0
            )
            rows += [(*names, label, *own) for label, own in zip(model.rows.classes, figures)]
    return pd.DataFrame(rows, columns=["term", "label", "class", "effect", "error"])


def _scenarios(
    model: LogitModel,
) -> Iterator[tuple[_Scenario, float, list[tuple[tuple[str, int], tuple[str, str], _Scenario]]]]:
    """A baseline, the size of the step from it, and each change: its column, names and values.

    A level, or a term of 0 and 1, changes from its baseline. A number has a derivative.
    """
    frame, done = model.rows.frame, set[str]()
    for name, factor in model.factors.items():
        if factor.is_discrete:
            each = np.broadcast_to(
                np.eye(len(factor.names))[:, None], (len(factor.names), *factor.values.shape)
            )
            named = enumerate(zip(factor.names, factor.labels))
            yield (
                {name: 0 * factor.values},
                1,
                [((name, at), own, {name: each[at]}) for at, own in named],
            )
            continue
        for variable in (
            v for v in factor.variables if v not in done and not is_of_levels(frame[v])
        ):
            done.add(variable)
            using = {
                n: f
                for n, f in model.factors.items()
                if variable in f.variables and not f.is_discrete
            }
            step = _STEP * (frame[variable].std() or 1)
            low, high = (
                {
                    n: f.read(frame[f.variables].assign(**{variable: frame[variable] + by}))
                    for n, f in using.items()
                }
                for by in (-step, step)
            )
            yield low, 2 * step, [((name, 0), (variable, f"{variable}, per unit"), high)]
