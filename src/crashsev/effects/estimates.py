"""A logit's estimates and their covariance, without those that the data cannot tell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from crashsev.effects import estimation
from crashsev.effects.estimation import AT_ZERO, LEANS, MOST_DEVIATION, Fit
from crashsev.effects.formula import Column, matrix
from crashsev.effects.logit_model import LogitModel
from crashsev.effects.random_terms import IMAGINARY_STEP
from crashsev.support.errors import InputError, quoted

_MOVES = 1.0  # A param that moves by this many log-odds with another goes where that one does.
_CHI2 = 3.84  # The 5% point, with one degree of freedom.


@dataclass(frozen=True)
class Estimates:
    """`covariance` is of the fit's own params. `unknown` is of the reported ones: those are
    withheld, and `notes` say why.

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

        def withhold(places: Iterable[int], why: str) -> list[int]:
            if new := sorted(set(places) - unknown - held):
                unknown.update(new)
                notes.append(f"No estimate for {quoted(names[new])}{why}.")
            return new

        for places, why in _unbounded(model, fit, held, effect):
            withhold(_with_their_spreads(model, fit, places), f": {why}")
        flat = _flat(model, fit)
        separated = withhold(
            flat[is_fixed[flat]].tolist(),
            ", because of separation: some of those terms' rows lack a class, so their odds have "
            "no finite value. Merge levels, or leave the term out",
        )
        withhold(_with_their_spreads(model, fit, flat.tolist()), ": any value fits as well")
        for one in _spreads(model, fit):
            if one.is_zero:
                why = f": {names[one.deviation]!r} is 0, so any value fits as well"
                withhold([*one.shifters, *one.correlations], why)
        if bound := sorted(set(_on_the_boundary(model, fit)) - unknown):
            notes.append(
                f"No standard error or p-value for {quoted(names[bound])}: the fit is on the "
                "boundary, where one random coefficient is perfectly correlated with another, or "
                "with a sum of others. Drop --correlated, or one of the terms from --random."
            )
        if unknown | held >= set(np.flatnonzero(is_fixed)) and separated:
            raise InputError(f"the terms tell the classes apart perfectly. {' '.join(notes)}")
        if not fit.converged:
            notes.append("The fit did not converge, so these are not the best estimates.")
        if fit.drift > estimation.SAME:
            notes.append(f"More nodes still move the log-likelihood, by {fit.drift:.1g}.")
        notes += model.advice_to_centre()
        is_unknown = np.isin(np.arange(len(names)), [*unknown])
        return cls(model, fit, covariance, effect, is_unknown, len(names) - len(held), notes)

    def reported(self) -> tuple[np.ndarray, np.ndarray]:
        """The params as they are reported, and their covariance by the delta method."""
        model, params = self.model, self.fit.params
        slopes = _slopes(model, params, np.eye(len(params)))
        values, covariance = model.reported(params), slopes.T @ self.covariance @ slopes
        zero = [one.deviation for one in _spreads(model, self.fit) if one.is_zero]
        values[zero], values[self.unknown] = 0, np.nan
        # On a boundary, the delta method gives errors of next to 0, whatever the data say.
        no_error = [*np.flatnonzero(self.unknown), *zero, *_on_the_boundary(model, self.fit)]
        covariance[no_error] = covariance[:, no_error] = np.nan
        return values, covariance

    def shares_above_zero(self) -> Iterator[tuple[int, float]]:
        """For each random param, the place of its mean, and the rows for which it is above 0.

        With no spread there is no such share: it would only repeat the sign of the mean.
        """
        model, design, params = self.model, self.fit.design, self.fit.params
        if not design.random:
            return
        own, values = params[design.of_random], model.reported(params, at_centres=True)
        sd = np.linalg.norm(design.random.factor(own), axis=1) * design.random.multipliers(own)
        for k, (one, at) in enumerate(zip(model.random, estimation.deviation_params(design))):
            places = [model.place(one.outcome, column) for column in (one.column, *one.means)]
            others = [
                Column(tuple(p for p in c.parts if p not in one.column.parts)) for c in one.means
            ]
            mean = matrix([Column(()), *others], model.factors, len(design)) @ values[places]
            share = np.average(ndtr(mean / sd[:, k].clip(1e-12)), weights=design.weight)
            has_none = self.fit.has_no_spread[k] or self.unknown[[at, *places]].any()
            yield places[0], np.nan if has_none else float(share)


class _Spread(NamedTuple):
    """The places of the params that say how one random term varies, and the option that made it."""

    deviation: int
    shifters: list[int]
    correlations: list[int]
    is_zero: bool
    option: str

    @property
    def places(self) -> list[int]:
        return [self.deviation, *self.shifters, *self.correlations]


def _spreads(model: LogitModel, fit: Fit) -> Iterator[_Spread]:
    """Of each random param, and then of any intercept for the crash."""
    design, places = fit.design, estimation.deviation_params(fit.design)
    if random := design.random:
        entries = list(enumerate(random.entries, design.n_fixed))
        scaled = list(enumerate(random.scaled, design.n_fixed + len(entries)))
        for k, (one, place) in enumerate(zip(model.random, places)):
            yield _Spread(
                place,
                shifters=[at for at, term in scaled if term == k],
                correlations=[at for at, pair in entries if k in pair and at != place],
                is_zero=fit.has_no_spread[k],
                option=f"{one.asked!r} from --random" + " and --variances" * bool(one.variances),
            )
    if design.crash is not None:
        yield _Spread(places[-1], [], [], fit.has_no_spread[-1], "--random-intercept")


def _with_their_spreads(model: LogitModel, fit: Fit, places: list[int]) -> list[int]:
    """A deviation and its shifters only have a meaning together, and its correlations need both."""
    loose = (
        one
        for one in _spreads(model, fit)
        if not one.is_zero and {one.deviation, *one.shifters} & set(places)
    )
    return [*places, *(at for one in loose for at in one.places)]


def _on_the_boundary(model: LogitModel, fit: Fit) -> Iterator[int]:
    """The correlations of each term with the earlier ones, if those leave it no spread of its own.

    With two terms, that is a correlation of 1 or -1.
    """
    for one in _spreads(model, fit):
        if abs(fit.params[one.deviation]) * fit.scale[one.deviation] < AT_ZERO:
            yield from (at for at in one.correlations if at < one.deviation)


def _slopes(
    model: LogitModel, params: np.ndarray, directions: np.ndarray, at_centres: bool = False
) -> np.ndarray:
    """Of the reported params, with a row for each direction of the fit's own."""
    steps = params + 1j * IMAGINARY_STEP * directions
    slopes = [model.reported(one, at_centres).imag for one in steps]
    return np.reshape(slopes, directions.shape) / IMAGINARY_STEP


def _in_log_odds(model: LogitModel, fit: Fit, changes: np.ndarray) -> np.ndarray:
    """The sizes of these changes in the reported params. A correlation has no unit."""
    scale = fit.scale.copy()
    scale[[at for one in _spreads(model, fit) for at in one.correlations]] = 1
    return np.abs(changes) * scale


def _flat(model: LogitModel, fit: Fit) -> np.ndarray:
    """The places of the reported params that can move without changing the likelihood."""
    slopes = _slopes(model, fit.params, fit.flat_directions, at_centres=True)
    return np.flatnonzero((_in_log_odds(model, fit, slopes) ** 2).sum(0) > LEANS)


def _collinear(model: LogitModel) -> Iterator[tuple[list[int], str]]:
    """Each column that the earlier ones determine, as its params and a note that names them all."""
    names = [column.name(model.factors) for column in model.columns]
    for at, earlier in model.basis.collinear.items():
        if (column := model.columns[at]).parts:  # The intercept is a constant by design.
            others = quoted(names[j] for j in earlier)
            why = f"it is collinear with {others}" if others else "it is the same in every row"
            places = [model.place(a, column) for a in range(model.n_utilities)]
            yield places, f"No estimate for {names[at]!r}: {why}."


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


def _unbounded(
    model: LogitModel, fit: Fit, held: set[int], effect: float
) -> Iterator[tuple[list[int], str]]:
    """Each param of the spread that has no upper bound, with the params that go where it does."""

    def moving(changes: np.ndarray) -> list[int]:
        return [int(at) for at in np.flatnonzero(_in_log_odds(model, fit, changes) > _MOVES)]

    spreads = list(_spreads(model, fit))
    shifters = dict(zip((at for one in spreads for at in one.shifters), model.scaling))
    for at in sorted(fit.held - held):
        # A correlation's param is in the row of the later of its two terms.
        one = [one for one in spreads if at in one.places][-1]
        if one.is_zero:
            continue
        doubled = fit.inverse @ fit.found.hessian[:, at] * fit.params[at]
        tied = moving(_slopes(model, fit.params, doubled[None], at_centres=True)[0])
        if at in shifters:
            why = _runaway_ratio(model, *shifters[at], fit.params[at])
        else:
            why = f"the spread runs away, and is still growing at its limit. Drop {one.option}"
        yield [at, one.deviation, *tied], why
    errors = np.where(fit.is_flat, np.inf, np.sqrt(effect * fit.inverse.diagonal()))
    reach = (np.abs(fit.params) + 3 * errors) * fit.scale
    for one in spreads:
        if (at := one.deviation) in fit.held or reach[at] < MOST_DEVIATION / 2:
            continue
        start = fit.params.copy()
        start[at] = np.copysign(MOST_DEVIATION / fit.scale[at], start[at])
        far = fit.refitted(start, {*fit.held, at})
        if 2 * (fit.log_likelihood - far.log_likelihood) < _CHI2 * effect:
            here, there = (model.reported(own.params, at_centres=True) for own in (fit, far))
            why = "the spread is not identified, as one of any size fits about as well"
            yield [at, *moving(there - here)], f"{why}. Drop {one.option}"


def _runaway_ratio(model: LogitModel, k: int, column: Column, slope: float) -> str:
    name = column.name(model.factors)
    sides = ("low", "high") if column.is_number(model.factors) else ("0", "1")
    small, large = sides if slope > 0 else sides[::-1]
    return (
        f"the ratio of the spreads runs away. The standard deviation where {name} is {small} goes "
        f"to 0, as a share of that where it is {large}. Drop that term from the --variances of "
        f"{model.random[k].asked!r}"
    )
