"""Whether KSI is falling, and for whom: a Poisson regression of each year's count on the year."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr, stdtrit

from crashsev.data.dataset import Dataset
from crashsev.data.loaded import LoadedData
from crashsev.io.columns import Row
from crashsev.io.text import Table
from crashsev.safety import people
from crashsev.safety.people import Counted
from crashsev.safety.years import Years
from crashsev.schema import scales
from crashsev.support.errors import joined

ALL, RECENT = "All", "Recent"
_KSI = "killed or seriously injured"
_LEAST_YEARS = 3  # With two, nothing shows how far the counts scatter around a line.
_LEAST_KSI = 20  # With fewer, the interval says nothing, and is not to be trusted either.
_WIDEST = np.log(2)  # An interval from a halving to a doubling each year says nothing.
_YEARS_FOR_RECENT = 8  # From so many, the later half gets a trend of its own, which may differ.
# A jump in the KSI share is taken for a change of recording if it is so large and so clear.
_JUMP, _JUMP_LEVEL, _YEARS_EACH_SIDE = 1.25, 0.01, 2
_NEWTON_STEPS = 30  # Far more than so few slopes need.
_GAPS_NAMED = 3  # More would crowd the brief.


class Change(NamedTuple):
    """In a year, as a share: -0.05 is a fall of 5%. The bounds are of a 95% interval."""

    change: float = np.nan
    low: float = np.nan
    high: float = np.nan


def trends(
    source: LoadedData, table: Table, years: Years
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables "trends" and "ksi_by_year", and what was allowed for."""
    data, counts = source.data, people.count(source, table)
    found, by_year = list[Row](), list[Row]()
    jump, whole = _jump(data, years), np.flatnonzero(years.is_whole)
    for aspect, group, own in _groups(counts):
        weight = np.ones(len(own.row)) if data.weight is None else data.weight[own.row]
        values = {"ksi": own.ksi * weight}
        values["killed"] = weight * (np.nan if own.killed is None else own.killed)
        values |= {} if own.adjusted is None else {"adjusted_ksi": own.adjusted * weight}
        about = {"aspect": aspect, "group": group, "unit": own.unit}
        yearly = {name: years.sums(own.row, each) for name, each in values.items()}
        for at in range(len(years.years)):
            sums = {name: each[at] for name, each in yearly.items()}
            by_year.append(about | years.label(at) | sums)
        about["severities"] = _severities(data) if own.by_target else _KSI
        totals = {name: values[name].sum() for name in ("ksi", "killed")}
        judged = values.get("adjusted_ksi", values["ksi"])
        found.append(about | totals | _change(data, years, own, judged, whole, jump))
        if aspect == ALL and len(whole) >= _YEARS_FOR_RECENT:
            later = whole[len(whole) // 2 :]
            totals = {name: yearly[name][later].sum() for name in totals}
            recent = {"aspect": RECENT, "group": f"Since {years.years[later[0]]}"}
            found.append(about | recent | totals | _change(data, years, own, judged, later, jump))
    tables = {"trends": pd.DataFrame(found), "ksi_by_year": pd.DataFrame(by_year)}
    return tables, list(_notes(years, jump, counts[0], np.isnan(found[0]["change"])))


def _change(
    data: Dataset, years: Years, own: Counted, judged: np.ndarray, at: np.ndarray, jump: int | None
) -> Row:
    """Of these values, over the years at these places."""
    if len(at) < _LEAST_YEARS or years.sums(own.row, own.ksi)[at].sum() < _LEAST_KSI:
        return Change()._asdict()
    assert data.crash is not None
    # People who are hurt together make the counts scatter more than Poisson's.
    together = (np.bincount(data.crash[own.row], judged) ** 2).sum() / judged.sum()
    has_jump = own.adjusted is None and jump and jump > years.years[at[0]]
    counts = years.sums(own.row, judged)[at]
    return yearly_change(years.years[at], counts, together, jump if has_jump else None)._asdict()


def yearly_change(
    years: np.ndarray, counts: np.ndarray, least_dispersion: float = 1, jump: int | None = None
) -> Change:
    """Quasi-Poisson. From the year of a `jump`, the line may be at another level."""
    X = _design(years, jump)
    if np.count_nonzero(counts) < X.shape[1] + 1:
        return Change()
    slopes, errors, dispersion, freedom = _regression(X, counts)
    reach = errors[1] * max(stdtrit(freedom, 0.975) * dispersion**0.5, 1.96 * least_dispersion**0.5)
    if reach > _WIDEST:
        return Change()
    return Change(*np.expm1(slopes[1] + np.array([0, -reach, reach])))


def _severities(data: Dataset) -> str:
    least = scales.rank(data.classes[data.first_ksi])
    if least in (None, scales.Rank.SERIOUS):
        return _KSI
    return "killed" if least == scales.Rank.FATAL else "killed or injured"


def _groups(counts: list[Counted]) -> Iterator[tuple[str, str, Counted]]:
    yield ALL, ALL, counts[0]
    for counted in counts:
        for aspect, groups in counted.groups.items():
            for code, label in enumerate(groups.labels):
                if counted.ksi[groups.codes == code].any():
                    yield aspect, label, counted[groups.codes == code]


def _jump(data: Dataset, covered: Years) -> int | None:
    """The whole year from which the KSI share is clearly off its line, if there is one."""
    every, is_whole = np.arange(len(data)), covered.is_whole
    years = covered.years[is_whole]
    ksi, rows = covered.sums(every, data.is_ksi)[is_whole], covered.sums(every)[is_whole]
    if not ((ksi > 0) & (ksi < rows)).all():
        return None
    possible, clear = years[_YEARS_EACH_SIDE : 1 - _YEARS_EACH_SIDE].tolist(), dict[int, float]()
    for year in possible:
        slopes, errors, dispersion, freedom = _regression(_design(years, year), ksi, rows)
        step = abs(slopes[2])
        p = 2 * stdtr(freedom, -step / errors[2] / max(dispersion, 1) ** 0.5)
        # With Bonferroni's correction, as every year is tried.
        if step > np.log(_JUMP) and p * len(possible) < _JUMP_LEVEL:
            clear[year] = p
    return min(clear, key=clear.__getitem__, default=None)


def _design(years: np.ndarray, jump: int | None) -> np.ndarray:
    """A line, with a step in it from the year of any `jump`."""
    line = [np.ones(len(years)), years - years.mean()]
    return np.column_stack([*line, years >= jump] if jump else line)


def _regression(
    X: np.ndarray, counts: np.ndarray, trials: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, float, int]:
    """Poisson, or with `trials` binomial: slopes, errors, dispersion and degrees of freedom."""
    start = counts + 0.5 if trials is None else (counts + 0.5) / (trials - counts + 0.5)
    slopes = np.linalg.lstsq(X, np.log(start))[0]
    for _ in range(_NEWTON_STEPS):
        mean = np.exp(X @ slopes) if trials is None else trials * expit(X @ slopes)
        variance = mean if trials is None else mean * (1 - mean / trials)
        covariance = np.linalg.pinv(X.T @ (variance[:, None] * X))
        slopes += covariance @ X.T @ (counts - mean)
    freedom = len(X) - X.shape[1]
    dispersion = ((counts - mean) ** 2 / variance).sum() / freedom
    return slopes, np.sqrt(np.diag(covariance)), dispersion, freedom


def _notes(years: Years, jump: int | None, counted: Counted, has_none: bool) -> Iterator[str]:
    if not len(years.years):
        yield "A trend needs dates or years, and the records have none."
        return
    if (whole := years.is_whole.sum()) < _LEAST_YEARS:
        yield f"A trend needs {_LEAST_YEARS} whole years, and the records have {whole or 'none'}."
    elif has_none:
        yield "There are too few KSI, or too few years, to tell a trend."
    elif partial := years.years[~years.is_whole].tolist():
        yield f"The trend leaves out {joined(partial)}, as the records cover only some months."
    if years.gaps:
        areas = joined(
            [gap.area for gap in years.gaps[:_GAPS_NAMED]]
            + ["others"] * (len(years.gaps) > _GAPS_NAMED)
        )
        yield f"The yearly figures leave out {areas}, whose records are missing for some years."
    if counted.adjusted is not None:
        yield "The trend uses the publisher's figures, adjusted for a change in recording injuries."
    elif jump:
        yield (
            f"In {jump} the share of crashes recorded as KSI changed abruptly, which may be "
            "a change in recording. The trend leaves that step out."
        )
