"""What `logit` gives."""

import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from crashsev.effects import formula, hypotheses, likelihood
from crashsev.effects.estimates import Estimates
from crashsev.effects.estimation import deviation_params
from crashsev.effects.logit_inputs import Observations, Specification
from crashsev.effects.marginal import marginal_effects
from crashsev.evaluation.significance import LEVEL
from crashsev.io.files import BYTE_ORDER_MARK, write_text
from crashsev.pipeline.observing import as_column, model_of
from crashsev.pipeline.output import publishing
from crashsev.reporting import logit_summary, logit_tables
from crashsev.reporting.logit_tables import Printed, for_a_paper
from crashsev.reporting.style import render
from crashsev.reporting.tables import as_csv, latex
from crashsev.support.parallel import blas_threads_for

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

_OPTIONAL = ("stability", "tests.", "random_parameters.")  # Files that a run may not write.
_PLOTTED = ("marginal_effects", "stability_effects")


@dataclass(frozen=True, repr=False)
class Stability:
    """Whether one logit serves every period. `LogitResult.stability` makes one.

    Attributes
    ----------
    tests : DataFrame
        The likelihood-ratio test of all the periods, and then of each pair, with Holm's correction.
    effects : DataFrame
        Each period's marginal effects, and the `change` in each since the first period.
    results : dict of LogitResult
        Each period's own fit.
    """

    tests: pd.DataFrame
    effects: pd.DataFrame
    results: dict[str, "LogitResult"]

    @property
    def pvalue(self) -> float:
        """Of the test of all the periods."""
        return float(self.tests["p"][0])

    def __repr__(self) -> str:
        notes = [f"{name}: {note}" for name, one in self.results.items() for note in one.notes]
        return logit_summary.of_stability(self.tests, self.effects, notes)


@dataclass(frozen=True, repr=False)
class LogitResult:
    """A fitted logit, which prints as those of statsmodels do. `crashsev.logit` makes one.

    Attributes
    ----------
    params, bse, pvalues : Series
        By name, such as "speed", "sd(speed)", "speed:dark" or, if multinomial, "Fatal: speed". One
        that the data cannot tell is NaN. A deviation's p-value is that of its likelihood ratio.
        A deviation of 0 has no error, nor has a correlation on its boundary.
    llf, llnull, aic, bic, prsquared : float
        The log-likelihood, that of the classes' shares alone, and McFadden's R-squared.
    share_above_zero : Series
        For each random parameter, the share of the rows for which it is positive.
    tests : DataFrame
        Likelihood-ratio tests: that each deviation is 0, and of proportional odds.
    notes : list of str
        The rows that were left out, and why any parameter has no estimate.

    Examples
    --------
    >>> import crashsev
    >>> crashsev.logit("simulated", "area + speed_limit").params.index.tolist()
    ['Intercept', 'area[T.Rural]', 'speed_limit']
    """

    estimates: Estimates
    notes: list[str]

    @classmethod
    def of(cls, rows: Observations, spec: Specification) -> Self:
        model, notes = model_of(rows, spec)
        with blas_threads_for(len(rows)):
            found = Estimates.of(model)
        return cls(found, [*notes, *found.notes])

    @cached_property
    def _reported(self) -> tuple[pd.Series, pd.DataFrame]:
        model = self.estimates.model
        values, covariance = self.estimates.reported()
        kept = np.setdiff1d(range(len(values)), model.absent)
        names = pd.Index(model.names())[kept]
        covariance = covariance[np.ix_(kept, kept)]
        return pd.Series(values[kept], names), pd.DataFrame(covariance, names, names)

    @property
    def params(self) -> pd.Series:
        """The estimates, by name."""
        return self._reported[0]

    @property
    def bse(self) -> pd.Series:
        """Their standard errors."""
        return pd.Series(np.sqrt(np.diag(self.cov_params()).clip(0)), self.params.index)

    @property
    def pvalues(self) -> pd.Series:
        """Of each being 0."""
        return self.tables["coefficients"].set_index("term")["p"].rename_axis(None)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        return self._reported[1]

    def conf_int(self, alpha: float = LEVEL) -> pd.DataFrame:
        """Wald intervals, in the columns 0 and 1. A deviation's stops at 0."""
        reach = self._reach(alpha) * self.bse
        low, high = self.params - reach, self.params + reach
        return pd.DataFrame({0: low.mask(self._is_deviation, low.clip(lower=0)), 1: high})

    @property
    def nobs(self) -> int:
        """The rows that were fitted."""
        return len(self.estimates.model.rows)

    @property
    def converged(self) -> bool:
        """Whether Newton's method reached the peak."""
        return bool(self.estimates.fit.converged)

    @cached_property
    def _statistics(self) -> dict[str, float]:
        return self.estimates.fit.statistics(self.estimates.n_params)

    llf = property(lambda self: self._statistics["log_likelihood"])
    llnull = property(lambda self: self._statistics["null_log_likelihood"])
    aic = property(lambda self: self._statistics["aic"])
    bic = property(lambda self: self._statistics["bic"])
    prsquared = property(lambda self: self._statistics["mcfadden_r2"])

    @property
    def share_above_zero(self) -> pd.Series:
        """For each random parameter, the share of the rows for which it is positive."""
        names = self.estimates.model.names()
        return pd.Series(
            {names[at]: x for at, x in self.estimates.shares_above_zero()}, dtype=float
        )

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Each takes another fit, so they are made when they are first asked for."""
        return hypotheses.tests(self.estimates)

    def marginal_effects(self) -> pd.DataFrame:
        """A row for each variable and class: the mean change in that class's probability.

        It is from the baseline for a level or a term of 0 and 1, and per unit for a number.
        """
        return self._effects.copy()

    @cached_property
    def _effects(self) -> pd.DataFrame:
        return self._with_tests(marginal_effects(self.estimates), "effect")

    def stability(self, period: "str | ArrayLike") -> Stability:
        """Fit the same terms in each period, and compare them.

        `period` names a column, or is a Series or an array with a value for each of a frame's rows.
        """
        rows = self.estimates.model.rows
        if isinstance(period, str):
            formula.check_present([period], rows.frame)
            column = rows.frame[period]
        else:
            column = as_column("period", period, rows.index).take(rows.place).rename("period")
        tests, each = hypotheses.stability(self.estimates, column)
        results = {name: LogitResult(own, own.notes) for name, own in each.items()}
        tables = [one.marginal_effects().assign(period=name) for name, one in results.items()]
        for table in tables[1:]:
            table["change"] = table["effect"] - tables[0]["effect"]
            table["p_of_change"] = 2 * ndtr(
                -table["change"].abs() / np.hypot(table["error"], tables[0]["error"])
            )
        effects = pd.concat(tables, ignore_index=True).drop(columns=["z", "p"])
        return Stability(tests, effects[["period", *effects.columns.drop("period")]], results)

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each row's probability of each class, averaged over the random parameters."""
        model = self.estimates.model
        formula.check_present(model.spec.parsed.variables, frame)
        frame = formula.widened(frame, model.spec.parsed.variables)
        values = {name: factor.read(frame) for name, factor in model.factors.items()}
        is_known = np.ones(len(frame), bool)
        for own in values.values():
            is_known &= np.isfinite(own).all(1)
        zeros = np.zeros(len(frame), int)
        new = Observations(frame, zeros, model.rows.classes, zeros)
        design = model.design_with({name: np.nan_to_num(own) for name, own in values.items()}, new)
        found = likelihood.probabilities(self.estimates.fit.params, design)
        return pd.DataFrame(
            np.where(is_known[:, None], found, np.nan), frame.index, model.rows.classes
        )

    def plot(self) -> "Figure":
        """The marginal effects, with their 95% intervals."""
        return logit_tables.plot(self._effects)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By name: "coefficients", "fit_statistics", "random_parameters" and "tests"."""
        model = self.estimates.model
        labels = dict(zip(model.names(), model.names(labelled=True)))
        table = pd.DataFrame({"term": self.params.index, "label": self.params.index.map(labels)})
        table = self._with_tests(
            table.assign(estimate=self.params.array, error=self.bse.array), "estimate"
        )
        table["low"] = self.conf_int()[0].array
        table.loc[self._is_deviation, "z"] = np.nan
        by_ratio = dict(zip(self.tests["test"], self.tests["p"]))
        table["p"] = [by_ratio.get(term, p) for term, p in zip(table["term"], table["p"])]
        table["p"] = table["p"].mask(table["estimate"].isna())
        shares = self.share_above_zero
        return {
            "coefficients": table,
            "fit_statistics": pd.DataFrame([{"rows": self.nobs} | self._statistics]),
            "random_parameters": pd.DataFrame(
                {
                    "term": shares.index,
                    "label": shares.index.map(labels),
                    "share_above_zero": shares.array,
                }
            ),
            "tests": self.tests,
        }

    def summary(self) -> Printed:
        """The fit, the coefficients, the tests and the notes, as text."""
        return logit_summary.of_fit(self.estimates, self.tables, self.notes)

    def save(
        self,
        folder: str | os.PathLike[str],
        period: "str | ArrayLike | None" = None,
        force: bool = False,
    ) -> None:
        """Write what `crashsev logit --out` does: each table as CSV and LaTeX, and the plot.

        `period` adds the tests of stability. Only `force` replaces a file that is not crashsev's.
        """
        self.write(Path(folder), None if period is None else self.stability(period), force)

    def write(self, folder: Path, stable: Stability | None, force: bool) -> None:
        """As `save`, with the tests of stability already made."""
        tables = self.tables | {"marginal_effects": self._effects}
        said: list[str] = [self.summary()]
        if stable:
            tables |= {"stability": stable.tests, "stability_effects": stable.effects}
            said.append(repr(stable))
        with publishing(folder, force, own=_OPTIONAL) as scratch:
            write_text(scratch / "summary.txt", "\n\n".join(said) + "\n")
            for name, table in tables.items():
                if table.empty:
                    continue
                write_text(scratch / f"{name}.csv", BYTE_ORDER_MARK + as_csv(table, exact=True))
                write_text(scratch / f"{name}.tex", latex(for_a_paper(table), decimals=4))
                if name in _PLOTTED:
                    draw = partial(logit_tables.plot, table)
                    (scratch / f"{name}.png").write_bytes(render(draw, "png"))
                    (scratch / f"{name}.pdf").write_bytes(render(draw, "pdf"))

    def __repr__(self) -> str:
        return self.summary()

    @property
    def _is_deviation(self) -> np.ndarray:
        names = self.estimates.model.names()
        return self.params.index.isin(
            [names[at] for at in deviation_params(self.estimates.fit.design)]
        )

    def _reach(self, alpha: float) -> float:
        """A survey's sampling units are few, so its intervals are Student's."""
        rows = self.estimates.model.rows
        if rows.psu is None:
            return ndtri(1 - alpha / 2)
        return stdtrit(rows.clusters.freedom, 1 - alpha / 2)

    def _with_tests(self, table: pd.DataFrame, figure: str) -> pd.DataFrame:
        rows, z = self.estimates.model.rows, table[figure] / table["error"]
        p = 2 * (ndtr(-z.abs()) if rows.psu is None else stdtr(rows.clusters.freedom, -z.abs()))
        reach = self._reach(LEVEL) * table["error"]
        return table.assign(z=z, p=p, low=table[figure] - reach, high=table[figure] + reach)
