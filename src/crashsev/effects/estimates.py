"""A logit's estimates and their covariance, without those that the data cannot tell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from crashsev.effects import estimation
from crashsev.effects.estimation import MOST_DEVIATION, Fit
from crashsev.effects.formula import Column, matrix
from crashsev.effects.logit_model import LogitModel
from crashsev.support.errors import InputError, quoted

_COLLINEAR = 1e-9  # The share of a column's square that the earlier columns leave unexplained.
_MOVES = 1.0  # A param that moves by this many log-odds with another goes where that one does.
_CHI2 = 3.84  # The 5% point, with one degree of freedom.
_AT_ZERO = 1e-3  # In log-odds.
_IMAGINARY_STEP = 1e-30


@dataclass(frozen=True)
class Estimates:
    """`covariance` is of the fit's own params. `unknown` ones are withheld, and `notes` say why.

    `design_effect` is how many times larger the variances are than if rows were independent.
    """

    model: LogitModel
    fit: Fit
    covariance: np.ndarray
    design_effect: float
    unknown: np.ndarray
    n_params: int
    notes: list[str]

    @classmethod
    def of(cls, model: LogitModel) -> Self:
        names, unknown, notes = np.array(model.names(), object), set[int](), list[str]()
        for places, note in _collinear(model):
            unknown.update(places)
            notes.append(note)
        fit = estimation.fit(model.design, held := {*unknown, *model.absent})
        covariance, effect = _covariance(model, fit)
        is_fixed = np.arange(len(names)) < model.design.n_fixed
        for places, why in _unbounded(fit, held, effect):
            if places := [at for at in places if at not in unknown]:
                unknown.update(places)
                notes.append(f"No estimate for {quoted(names[places])}: {why}.")
        if separated := [
            at for at in np.flatnonzero(fit.is_flat & is_fixed).tolist() if at not in unknown
        ]:
            unknown.update(separated)
            notes.append(
                f"No estimate for {quoted(names[separated])}, because of separation: some of those "
                "terms' rows lack a class, so their odds have no finite value. Merge levels, or "
                "leave the term out."
            )
        if flat := [at for at in np.flatnonzero(fit.is_flat).tolist() if at not in unknown]:
            unknown.update(flat)
            notes.append(f"No estimate for {quoted(names[flat])}: any value fits as well.")
        if unknown | held >= set(np.flatnonzero(is_fixed)) and separated:
            raise InputError(f"the terms tell the classes apart perfectly. {' '.join(notes)}")
        if not fit.converged:
            notes.append("The fit did not converge, so these are not the best estimates.")
        if fit.drift > estimation.SAME:
            notes.append(f"More nodes still move the log-likelihood, by {fit.drift:.1g}.")
        is_unknown = np.isin(np.arange(len(names)), [*unknown])
        return cls(model, fit, covariance, effect, is_unknown, len(names) - len(held), notes)

    @property
    def is_at_zero(self) -> np.ndarray:
        """The deviations that have ended on their boundary."""
        is_deviation = np.isin(
            range(len(self.unknown)), estimation.deviation_params(self.fit.design)
        )
        return is_deviation & (self.model.reported(self.fit.params) * self.fit.scale < _AT_ZERO)

    def reported(self) -> tuple[np.ndarray, np.ndarray]:
        """The params as they are reported, and their covariance by the delta method."""
        params = self.fit.params
        steps = params + 1j * _IMAGINARY_STEP * np.eye(len(params))
        slopes = np.array([self.model.reported(one).imag for one in steps]) / _IMAGINARY_STEP
        values, covariance = self.model.reported(params), slopes.T @ self.covariance @ slopes
        unknown, design = self.unknown.copy(), self.fit.design
        values[self.is_at_zero] = 0
        # A parameter that does not vary has no correlation with another.
        entries = design.random.entries if design.random else []
        still = {
            k for (k, m), is_zero in zip(entries, self.is_at_zero[design.n_fixed :]) if is_zero
        }
        for at, (k, m) in enumerate(entries, design.n_fixed):
            unknown[at] |= k != m and bool({k, m} & still)
        values[unknown] = covariance[unknown] = covariance[:, unknown] = np.nan
        return values, covariance

    def shares_above_zero(self) -> Iterator[tuple[int, float]]:
        """For each random param, the place of its mean, and the rows for which it is above 0."""
        model, design, params = self.model, self.fit.design, self.fit.params
        if not design.random:
            return
        own = params[design.of_random]
        sd = np.linalg.norm(design.random.factor(own), axis=1) * design.random.multipliers(own)
        for k, (one, at) in enumerate(zip(model.random, estimation.deviation_params(design))):
            places = [model.place(one.outcome, column) for column in (one.column, *one.means)]
            others = [
                Column(tuple(p for p in c.parts if p not in one.column.parts)) for c in one.means
            ]
            mean = matrix([Column(()), *others], model.factors, len(design)) @ params[places]
            share = np.average(ndtr(mean / sd[:, k].clip(1e-12)), weights=design.weight)
            yield places[0], np.nan if self.unknown[[at, *places]].any() else float(share)


def _collinear(model: LogitModel) -> Iterator[tuple[list[int], str]]:
    """Each column that the earlier ones determine, as its params and a note that names them all."""
    X, names = model.design.X, [column.name(model.factors) for column in model.columns]
    if first := int(model.is_ordered):  # Its cuts stand for an intercept.
        X, names = np.column_stack([np.ones(len(X)), X]), ["Intercept", *names]
    sizes = np.linalg.norm(X, axis=0).clip(1e-100)
    gram, kept = X.T @ X / np.outer(sizes, sizes), list[int]()
    rest = gram.copy()
    for at, name in enumerate(names):
        if rest[at, at] > _COLLINEAR:
            kept.append(at)
            rest -= np.outer(rest[at], rest[at]) / rest[at, at]
            continue
        weights = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, at])
        others = [
            names[j] for j, w in zip(kept, weights) if abs(w) > 1e-4 and names[j] != "Intercept"
        ]
        why = f"it is collinear with {quoted(others)}" if others else "it is the same in every row"
        column, outcomes = model.columns[at - first], range(model.design.n_utilities)
        yield [model.place(a, column) for a in outcomes], f"No estimate for {name!r}: {why}."


def _covariance(model: LogitModel, fit: Fit) -> tuple[np.ndarray, float]:
    """Robust for a survey, or where rows share crashes that the model has no intercept for."""
    rows, is_survey = model.rows, model.rows.weight is not None or model.rows.psu is not None
    if not is_survey and (rows.crash is None or model.spec.random_intercept):
        return fit.inverse, 1.0
    influence, k = fit.influence(rows.clusters), len(fit.params) - len(fit.held)
    covariance = influence.T @ influence
    is_telling = np.trace(-fit.found.hessian @ fit.inverse)
    effect = np.trace(-fit.found.hessian @ covariance) / max(is_telling, 1)
    if not is_survey:  # The small-sample correction of statsmodels and of Stata's regress.
        covariance *= (len(rows) - 1) / max(len(rows) - k, 1)
    return covariance, max(float(effect), 1.0)


def _unbounded(fit: Fit, held: set[int], effect: float) -> Iterator[tuple[list[int], str]]:
    """Each param of the spread that has no upper bound, with the params that go where it does."""
    advice = "Make that parameter fixed, or add terms that vary within its rows"
    for at in sorted(fit.held - held):
        doubled = fit.inverse @ fit.found.hessian[:, at] * fit.params[at]
        moving = np.flatnonzero(np.abs(doubled) * fit.scale > _MOVES)
        yield sorted({at, *moving}), f"the spread runs away, and would grow without end. {advice}"
    errors = np.where(fit.is_flat, np.inf, np.sqrt(effect * fit.inverse.diagonal()))
    for at in estimation.deviation_params(fit.design):
        if (
            at in fit.held
            or (abs(fit.params[at]) + 3 * errors[at]) * fit.scale[at] < MOST_DEVIATION / 2
        ):
            continue
        start = fit.params.copy()
        start[at] = np.copysign(MOST_DEVIATION / fit.scale[at], start[at])
        far = fit.refitted(start, {*fit.held, at})
        if 2 * (fit.log_likelihood - far.log_likelihood) < _CHI2 * effect:
            moving = np.flatnonzero(np.abs(far.params - fit.params) * fit.scale > _MOVES)
            why = "the spread is not identified, as one of any size fits about as well"
            yield sorted({at, *moving}), f"{why}. {advice}"
