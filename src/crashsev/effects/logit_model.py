"""A researcher's logit: its terms and options laid out as a design, with a name for each param."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from crashsev.effects import formula
from crashsev.effects.basis import Basis
from crashsev.effects.formula import Column, Factor
from crashsev.effects.likelihood import Design
from crashsev.effects.logit_inputs import Observations, Specification
from crashsev.effects.random_terms import RandomTerms
from crashsev.support.errors import InputError, nearest

_MOST_RANDOM = 20  # If they correlate, these make 210 params.
_MOST_DIMENSIONS = 3  # Each further one makes a fit about twenty times as slow.
_FAR = 30  # Standard deviations from 0. Each power of a number there loses a digit or more.
_INTERCEPT = Column(())
_TINY = 1e-300  # Keeps a correlation finite where a deviation is 0.


class _Wording(NamedTuple):
    """How each kind of param is named."""

    cut: str
    deviation: str
    correlation: str
    shifter: str
    crash: str


_NAMES = _Wording("{}/{}", "sd({})", "corr({}, {})", "log_sd({}):{}", "sd(crash)")
_LABELS = _Wording(
    "Cut {}/{}",
    "SD of {}",
    "Correlation of {} and {}",
    "Log SD of {}, by {}",
    "SD of the crash's intercept",
)


class Random(NamedTuple):
    """A random param: its utility, its column, and the columns that shift its mean and variance.

    `asked` is its name among the specification's random terms.
    """

    outcome: int
    column: Column
    means: list[Column]
    variances: list[Column]
    asked: str


@dataclass(frozen=True)
class LogitModel:
    """`centres` are of the numbers that shift a variance. `basis` deals with the other columns."""

    spec: Specification
    rows: Observations
    factors: dict[str, Factor]
    columns: list[Column]
    random: list[Random]
    centres: dict[Column, float]

    @classmethod
    def of(cls, spec: Specification, rows: Observations, factors: dict[str, Factor]) -> Self:
        """With a random intercept, the rows of each crash have to be together."""
        columns = [_INTERCEPT] if spec.parsed.has_intercept and spec.kind != "ordered" else []
        columns += formula.columns_of(spec.parsed.terms, factors)
        if not columns:
            raise InputError("the formula has no term that differs between the rows")
        random = _random(spec, columns, factors, rows.classes)
        known = {frozenset(column.parts): column for column in columns}
        for one in random:
            one.means[:] = (known.setdefault(frozenset(c.parts), c) for c in one.means)
        centres = {
            column: float(formula.matrix([column], factors, len(rows)).mean())
            for one in random
            for column in one.variances
            if column.is_number(factors)
        }
        return cls(spec, rows, factors, list(known.values()), random, centres)

    def __getitem__(self, rows: np.ndarray) -> Self:
        factors = {name: factor[rows] for name, factor in self.factors.items()}
        return replace(self, rows=self.rows[rows], factors=factors)

    @property
    def is_ordered(self) -> bool:
        return self.spec.kind == "ordered"

    @property
    def n_utilities(self) -> int:
        return 1 if self.is_ordered else len(self.rows.classes) - 1

    @property
    def scaling(self) -> list[tuple[int, Column]]:
        """Each column that shifts a variance, after the place of its random param."""
        return [(k, column) for k, one in enumerate(self.random) for column in one.variances]

    @cached_property
    def design(self) -> Design:
        return self.design_with({})

    @cached_property
    def basis(self) -> Basis:
        is_present = np.ones((self.n_utilities, len(self.columns)), bool)
        is_present.flat[self.absent] = False
        return Basis.of(
            formula.matrix(self.columns, self.factors, len(self.rows)),
            variables=[column.variables(self.factors) for column in self.columns],
            is_number=np.array([column.is_number(self.factors) for column in self.columns]),
            is_present=is_present,
            level=self.is_ordered or self.spec.parsed.has_intercept,
        )

    def advice_to_centre(self) -> Iterator[str]:
        """For each number that is so far from 0 that a term in it may only seem collinear."""
        involved: set[str] = set()
        for at, earlier in self.basis.collinear.items():
            for column in (self.columns[j] for j in (at, *earlier)):
                if column.is_number(self.factors):
                    involved |= column.variables(self.factors)
        for name in sorted(involved):
            values = self.rows.frame[name]
            if not formula.is_of_levels(values) and 0 < _FAR * values.std() < abs(values.mean()):
                yield (
                    f"{name!r} is so far from 0 that floating point cannot tell its high powers "
                    "from collinear terms. If a term in it should have an estimate, centre the "
                    f"column, by subtracting {values.median():.6g} in each term."
                )

    def design_with(
        self, values: Mapping[str, np.ndarray], rows: Observations | None = None
    ) -> Design:
        """As if these factors had these values. For other `rows`, give those of every factor."""
        factors = self.factors | {n: replace(self.factors[n], values=v) for n, v in values.items()}
        rows = self.rows if rows is None else rows
        n, random = len(rows), None
        X = self.basis.columns(formula.matrix(self.columns, factors, n))
        if self.random:
            scaled = tuple(k for k, _ in self.scaling)
            shifting = [column for _, column in self.scaling]
            centres = [self.centres.get(column, 0) for column in shifting]
            x = formula.matrix([one.column for one in self.random], factors, n)
            w = formula.matrix(shifting, factors, n) - centres
            outcomes = tuple(one.outcome for one in self.random)
            random = RandomTerms(x, outcomes, w, scaled, self.spec.correlated)
        weight = np.ones(n) if rows.weight is None else rows.weight / rows.weight.mean()
        Z = np.ones((n, 1)) if self.is_ordered else None
        crash = rows.crash if self.spec.random_intercept else None
        return Design(X, rows.y, len(rows.classes), weight, Z, random, crash)

    def place(self, outcome: int, column: Column) -> int:
        return outcome * len(self.columns) + self.columns.index(column)

    @cached_property
    def absent(self) -> list[int]:
        """The params of a shift in a mean that was asked for in other outcomes alone."""
        asked = {self.place(one.outcome, column) for one in self.random for column in one.means}
        own = {_INTERCEPT, *formula.columns_of(self.spec.parsed.terms, self.factors)}
        shifts = [column for column in self.columns if column not in own]
        places = (self.place(a, column) for a in range(self.n_utilities) for column in shifts)
        return [at for at in places if at not in asked]

    def names(self, labelled: bool = False) -> list[str]:
        """Of the params as they are reported, or if `labelled`, in words for a table."""
        classes, design = self.rows.classes, self.design
        of_column, form = (Column.label, _LABELS) if labelled else (Column.name, _NAMES)

        def named(outcome: int, column: Column) -> str:
            prefix = f"{classes[outcome + 1]}: " * (self.spec.kind == "multinomial")
            return prefix + of_column(column, self.factors)

        names = [named(a, column) for a in range(design.n_utilities) for column in self.columns]
        if self.is_ordered:
            names += [form.cut.format(a, b) for a, b in pairwise(classes)]
        own = [named(one.outcome, one.column) for one in self.random]
        for k, m in design.random.entries if design.random else ():
            if k == m:
                names.append(form.deviation.format(own[k]))
            else:
                names.append(form.correlation.format(own[m], own[k]))
        names += [form.shifter.format(own[k], of_column(c, self.factors)) for k, c in self.scaling]
        if self.spec.random_intercept:
            names.append(form.crash)
        return names

    def reported(self, params: np.ndarray, at_centres: bool = False) -> np.ndarray:
        """For the columns as they were given, with deviations and correlations for the factor.

        A deviation is where the numbers that shift it are 0, or else `at_centres`.
        """
        found, design, width = params.copy(), self.design, len(self.columns)
        slopes = params[: width * self.n_utilities].reshape(-1, width)
        found[: slopes.size] = self.basis.coefficients(slopes).ravel()
        shifts = slopes @ self.basis.centres
        if self.is_ordered:
            found[width : design.n_fixed] += shifts[0]
        elif self.spec.parsed.has_intercept:
            found[: design.n_fixed : width] -= shifts
        if random := design.random:
            own = params[design.of_random]
            covariance = random.factor(own) @ random.factor(own).T
            sd, logs = np.sqrt(covariance.diagonal() + _TINY), np.zeros_like(covariance[0])
            for (k, column), slope in zip(self.scaling, own[len(random.entries) :]):
                logs[k] -= 0 if at_centres else slope * self.centres.get(column, 0)
            for at, (k, m) in enumerate(random.entries, design.n_fixed):
                found[at] = sd[k] * np.exp(logs[k]) if k == m else covariance[k, m] / sd[k] / sd[m]
        if self.spec.random_intercept:
            found[-1] *= np.copysign(1, params[-1].real)
        return found


def _random(
    spec: Specification, columns: list[Column], factors: Mapping[str, Factor], classes: list[str]
) -> list[Random]:
    """A name is that of a column or of a whole term, after "Class: " to keep it to one outcome."""
    outcomes = classes[1:] if spec.kind == "multinomial" else [""]
    known: dict[str, list[Column]] = {}
    for column in columns:
        term = ":".join(name for name, _ in column.parts)
        for key in {column.name(factors), term or "Intercept"}:
            known.setdefault(key, []).append(column)

    def shifters(formulas: Sequence[str]) -> list[Column]:
        return [
            c for one in formulas for c in formula.columns_of(formula.parse(one).terms, factors)
        ]

    found: dict[tuple[int, Column], Random] = {}
    for name in spec.random:
        alone = [a for a, label in enumerate(outcomes) if label and name.startswith(f"{label}: ")]
        key = name.removeprefix(f"{outcomes[alone[0]]}: ") if alone else name
        if key not in known and len(terms := formula.parse(key).terms) == 1:
            key = ":".join(terms[0])  # As the formula spells it.
        if key not in known:
            raise InputError(
                f"the random term {key!r} is not in the formula. {nearest(key, known)}"
            )
        for a in alone[:1] or range(len(outcomes)):
            for column in known[key]:
                means = [Column(column.parts + c.parts) for c in shifters(spec.means.get(name, ()))]
                variances = shifters(spec.variances.get(name, ()))
                found[a, column] = Random(a, column, means, variances, name)
    if len(found) > _MOST_RANDOM:
        raise InputError(f"{len(found)} random parameters are past the limit of {_MOST_RANDOM}")
    if len({a for a, _ in found}) > _MOST_DIMENSIONS:
        raise InputError(
            f"at most {_MOST_DIMENSIONS} classes can have random parameters. Name the class of "
            f"each, as in '{classes[-1]}: TERM', or merge classes with an order such as 'a|b'."
        )
    return list(found.values())
