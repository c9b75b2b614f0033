"""Likelihood-ratio tests of a logit: of its spread, of proportional odds and of stability.

With clustered or weighted rows, each statistic is divided by the model's mean design effect, which
is Rao and Scott's first-order correction.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from crashsev.effects import estimation
from crashsev.effects.estimates import Estimates
from crashsev.evaluation.significance import holm
from crashsev.io.columns import Row
from crashsev.support.errors import InputError, quoted

_MOST_PERIODS = 12  # Each pair of periods takes a fit, and these make 66.
_ROUNDING = 1e-3  # A smaller statistic is 0, but for where the fits stopped.
_COLUMNS = ["test", "chi2", "df", "p"]


def tests(found: Estimates) -> pd.DataFrame:
    """A row for each null hypothesis. That of a deviation is that it is 0."""
    rows = [*_of_the_spread(found)]
    if found.model.is_ordered and len(found.model.rows.classes) > 2:
        rows.append(_of_proportional_odds(found))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _ratio(name: str, gain: float, df: int, effect: float, on_boundary: bool = False) -> Row:
    """On the boundary, half of all samples give one degree of freedom fewer (Stram and Lee)."""
    chi2 = 2 * gain / effect
    chi2 = chi2 if chi2 > _ROUNDING else 0.0
    p = chdtrc(df, chi2) if df else np.nan
    if on_boundary:
        p = (p + (chdtrc(df - 1, chi2) if df > 1 else chi2 == 0)) / 2
    return dict(zip(_COLUMNS, (name, chi2, df, p)))


def _of_the_spread(found: Estimates) -> Iterator[Row]:
    fit, design, names = found.fit, found.fit.design, found.model.names()
    fixed = {at for at in fit.held if at < design.n_fixed}

    def test(name: str, zero: list[int], df: int, on_boundary: bool) -> Row:
        held = {*fixed, *zero}
        if found.unknown.any():  # Then the estimates are no place to start from.
            null = estimation.fit(design, held)
        else:
            start = fit.params.copy()
            start[zero] = 0
            null = fit.refitted(start, held)
        gain = fit.log_likelihood - null.log_likelihood
        return _ratio(name, gain, df, found.design_effect, on_boundary)

    if random := design.random:
        for k, place in enumerate(estimation.deviation_params(design)[: len(random.outcome)]):
            own = [at for at, entry in enumerate(random.entries, design.n_fixed) if entry[0] == k]
            first = design.n_fixed + len(random.entries)
            scaling = [at for at, term in enumerate(random.scaled, first) if term == k]
            df = (len(random.outcome) if random.correlated else 1) + len(scaling)
            yield test(names[place], own + scaling, df, on_boundary=True)
            if scaling:
                yield test(
                    f"heterogeneity in {names[place]}", scaling, len(scaling), on_boundary=False
                )
    if design.crash is not None:
        yield test(names[-1], [len(names) - 1], 1, on_boundary=True)


def _of_proportional_odds(found: Estimates) -> Row:
    """Against the generalised ordered logit, in which every term has a slope for each cut."""
    fit, design = found.fit, found.fit.design
    assert design.Z is not None
    width, cuts = design.X.shape[1], design.n_classes - 1
    free = np.flatnonzero(~found.unknown[:width])
    Z = np.column_stack([design.X[:, free], design.Z])
    at_cuts = np.zeros((cuts, len(free) + 1))
    at_cuts[:, -1] = fit.params[width : design.n_fixed]
    start = np.concatenate([fit.params[:width], at_cuts.ravel(), fit.params[design.n_fixed :]])
    # The first cut's slopes are the common ones.
    held = [at if at < width else at + cuts * len(free) for at in fit.held]
    held += range(width, width + len(free))
    wider = estimation.maximise(replace(design, Z=Z), start, held, estimation.ROUGH, fit.fineness)
    gain = wider.log_likelihood - fit.log_likelihood
    return _ratio("proportional odds", gain, (cuts - 1) * len(free), found.design_effect)


def stability(pooled: Estimates, period: pd.Series) -> tuple[pd.DataFrame, dict[str, Estimates]]:
    """Whether one model serves all the periods, and each pair of them. Also each period's own."""
    codes, labels = pd.factorize(period, sort=True)
    if not 2 <= len(labels) <= _MOST_PERIODS:
        raise InputError(
            f"a test of stability needs 2 to {_MOST_PERIODS} periods, and {period.name!r} has "
            f"{len(labels):,}"
        )
    labels = [f"{x:g}" if isinstance(x, float) else str(x) for x in labels]
    rows = pooled.model.rows
    for code, label in enumerate(labels):
        if absent := set(range(len(rows.classes))) - set(rows.y[codes == code]):
            raise InputError(
                f"the period {label} has no row of {quoted(rows.classes[k] for k in absent)}. "
                "Use longer periods, or merge that class with the next."
            )

    def fitted(chosen: tuple[int, ...]) -> tuple[Estimates, float]:
        """With its log-likelihood under the weights of all the rows, so that those add up."""
        own = np.flatnonzero(np.isin(codes, chosen))
        found = pooled if len(own) == len(codes) else Estimates.of(pooled.model[own])
        return found, found.fit.log_likelihood * pooled.fit.design.weight[own].mean()

    each, found = [fitted((code,)) for code in range(len(labels))], []
    everything = tuple(range(len(labels)))
    for chosen in dict.fromkeys([everything, *combinations(everything, 2)]):
        together, likelihood = fitted(chosen)
        gain = sum(each[code][1] for code in chosen) - likelihood
        df = sum(each[code][0].n_params for code in chosen) - together.n_params
        name = "all periods" if len(chosen) > 2 else " against ".join(labels[c] for c in chosen)
        found.append(_ratio(name, gain, df, pooled.design_effect))
        if not all(one.fit.converged for one in (together, *(each[c][0] for c in chosen))):
            found[-1] |= {"chi2": np.nan, "p": np.nan}  # A fit that is off its peak tests nothing.
    table = pd.DataFrame(found)
    table["p_holm"] = [table["p"][0], *holm(table["p"][1:].to_numpy())]
    return table, {label: own for label, (own, _) in zip(labels, each)}
