"""Whether schemes worked, by empirical Bayes. docs/schemes.md has the method."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import fdtri

from crashsev.data import periods
from crashsev.safety.crashes import Crashes, as_coordinates, in_metres
from crashsev.safety.ranking import Counts, earlier_around
from crashsev.safety.schemes import ALL, Schemes
from crashsev.safety.study_area import LEAST_CRASHES, LEAST_KSI
from crashsev.support.errors import amount, quoted

_OUTSIDE_METRES = 2000  # With no crash of any severity so near, the records are not of that place.
_DAYS_A_YEAR = 365.25
_LEAST_ACTIVITY = 0.5  # A place with no crash so far may still have one.
_HALVING = 0.5  # An interval that takes in both this ratio and 1 tells nothing.
_SHARED_ERROR = 0.1  # Of the estimator itself, which does not average out over the schemes.
_REFIT = 1.4  # An estimator serves until a scheme has this many times its earlier crashes.


class Periods(NamedTuple):
    """Crashes are in order of date. For each scheme, those before it end, and those after start.

    A crash of which only the month or the year is known is on neither side of a date within that.
    """

    end: np.ndarray
    start: np.ndarray
    years_before: np.ndarray
    years_after: np.ndarray

    @classmethod
    def of(cls, starts: np.ndarray, schemes: Schemes) -> Self:
        began = schemes.began.astype(starts.dtype)
        opened = (schemes.opened - 1).astype(starts.dtype) + 1
        days = np.concatenate([np.arange(*span) for span in periods.covered(starts)])
        before, until = (np.searchsorted(days, one.astype(days.dtype)) for one in (began, opened))
        sides = np.searchsorted(starts, began), np.searchsorted(starts, opened)
        return cls(*sides, before / _DAYS_A_YEAR, (len(days) - until) / _DAYS_A_YEAR)


def before_after(crashes: Crashes, schemes: Schemes, radius: float) -> pd.DataFrame:
    """A row for each scheme, and a last one for all those that could be assessed."""
    metres, nearest = (tree := KDTree(crashes.points)).query(schemes.points)
    lacks_years = crashes.recorded[nearest] < 1
    crashes = crashes[(crashes.recorded == 1) & ~np.isnat(crashes.start)]
    crashes = crashes[np.argsort(crashes.start, kind="stable")]
    when = Periods.of(crashes.start, schemes)
    # A crash that is near two schemes counts for the nearer. Those near none are the comparison.
    apart, scheme = KDTree(schemes.points).query(crashes.points)
    scheme[apart > radius] = len(schemes)
    rest = np.append(0, np.cumsum(crashes.is_ksi & (apart > radius)))
    rest_before, rest_after = rest[when.end], rest[-1] - rest[when.start]
    is_thin = (when.end < LEAST_CRASHES) | (np.minimum(rest_before, rest_after) < LEAST_KSI)
    is_away = metres > max(_OUTSIDE_METRES, radius)
    swapped = (
        in_metres(*as_coordinates(schemes.points)[::-1], True)
        if crashes.in_degrees
        else schemes.points
    )
    is_swapped = is_away & (tree.query(swapped)[0] <= _OUTSIDE_METRES)
    is_late = when.start == len(crashes)
    reasons = {
        "It lies outside the data. Its latitude and longitude seem to be swapped.": is_swapped,
        f"It lies outside the data: no crash is within {_OUTSIDE_METRES / 1000:g} km.": is_away,
        "Its area's records are missing for some years.": lacks_years,
        "It opened outside the data's period: no records are from before.": when.end == 0,
        "It opened outside the data's period: no records are from after.": is_late,
        "The rest of the area has too few KSI crashes, before or after, to compare.": is_thin,
    }
    why_not = np.select(list(reasons.values()), list(reasons), "")
    assessed = np.flatnonzero(why_not == "")
    own = _counts(crashes, scheme, when, assessed)
    ends = when.end[assessed]
    due, dispersion = _expected(crashes, schemes.points[assessed], ends, own, radius)
    own = _projected(
        own.assign(expected_before=due),
        dispersion,
        ends,
        rest_before[assessed],
        rest_after[assessed],
    )
    if len(assessed):
        total = own.drop(columns=["years_before", "years_after"]).sum()
        total["variance"] += (_SHARED_ERROR * total["expected_after"]) ** 2
        own.loc[len(schemes)] = total
    notes = [" ".join(filter(None, two)) for two in zip(why_not, _overlaps(schemes, radius))]
    left_out = len(schemes) - len(assessed)
    notes.append(f"This leaves out the {amount(left_out, 'scheme')} not assessed." * bool(left_out))
    return _with_ratios(pd.DataFrame({"name": [*schemes.names, ALL]}).join(own)).assign(note=notes)


def _projected(
    own: pd.DataFrame,
    dispersion: np.ndarray,
    ends: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> pd.DataFrame:
    """What each would have had, given the KSI crashes of the rest of the area before and after."""
    # If the schemes had more than their due by chance, the rest had as much less.
    excess = (own["ksi_before"] - own["expected_before"]).to_numpy()
    due = (before + (ends[:, None] / ends).clip(max=1) @ excess).clip(before / 2)
    expected = own["expected_before"] * after / due
    return own.assign(
        expected_after=expected,
        variance=dispersion * expected**2,
        trend_error=np.sqrt(1 / before + 1 / after) * expected,
        naive_after=own["ksi_before"] * own["years_after"] / own["years_before"],
    )


def _counts(
    crashes: Crashes, scheme: np.ndarray, when: Periods, assessed: np.ndarray
) -> pd.DataFrame:
    n, at = len(when.end), np.arange(len(crashes))
    sides = {
        "before": at < np.append(when.end, 0)[scheme],
        "after": at >= np.append(when.start, 0)[scheme],
    }
    counts = {
        f"{what}_{side}": np.bincount(scheme[rows & which], minlength=n + 1)[assessed]
        for side, rows in sides.items()
        for what, which in (("crashes", True), ("ksi", crashes.is_ksi))
    }
    years = {"years_before": when.years_before[assessed], "years_after": when.years_after[assessed]}
    return pd.DataFrame(counts | years, assessed)


def _expected(
    crashes: Crashes, points: np.ndarray, ends: np.ndarray, own: pd.DataFrame, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """The KSI crashes that each place was due before, and their squared relative error."""
    within, activity = earlier_around(points, crashes, radius, ends)
    # Of a circle that overlaps another, only its own part.
    part = np.divide(own["crashes_before"], within, out=np.ones(len(own)), where=within > 0)
    mean, dispersion, left = np.zeros(len(own)), np.zeros(len(own)), np.ones(len(own), bool)
    while left.any():
        least = ends[left].min()
        estimator = Counts.of(crashes[:least], radius).estimator
        served = left & (ends <= _REFIT * least)
        scale, counts = ends[served] / least, own[served]
        level = activity[served].clip(_LEAST_ACTIVITY) / scale
        due = estimator.crashes_at(level) * scale * np.asarray(part)[served]
        mean[served], dispersion[served] = estimator.with_own_share(
            due, level, counts["crashes_before"].to_numpy(), counts["ksi_before"].to_numpy()
        )
        left &= ~served
    return mean, dispersion


def _with_ratios(table: pd.DataFrame) -> pd.DataFrame:
    """The Highway Safety Manual's ratio. Its interval is for a Poisson count over a gamma one."""
    observed = table["ksi_after"]
    expected = table["expected_after"].where(table["expected_after"] > 0)
    dispersion = (table["variance"] + table["trend_error"] ** 2) / expected**2
    low, high = (
        (observed + 0.5) / expected * fdtri(2 * observed + 1, 2 / dispersion, tail)
        for tail in (0.025, 0.975)
    )
    ratio = observed / expected / (1 + dispersion)
    low = low.where(observed != 0, 0 * ratio)
    verdicts = {
        "not assessed": observed.isna(),
        "fewer than expected": high < 1,
        "more than expected": low > 1,
        "no clear change": low > _HALVING,
    }
    counts = ["crashes_before", "ksi_before", "crashes_after", "ksi_after"]
    found = {
        "name": table["name"],
        **table[["years_before", "years_after"]].round(2),
        **table[counts].astype("Int64"),
        **table[["expected_before", "expected_after"]].round(3),
        "ratio": ratio.round(3),
        "ratio_low": low.round(3),
        "ratio_high": high.round(3),
        "naive_ratio": (observed / table["naive_after"].where(table["naive_after"] > 0)).round(3),
        "verdict": np.select(list(verdicts.values()), list(verdicts), "too few crashes to tell"),
    }
    return pd.DataFrame(found)


def _overlaps(schemes: Schemes, radius: float) -> list[str]:
    near = KDTree(schemes.points).query_ball_point(schemes.points, 2 * radius, return_sorted=True)
    others = ([schemes.names[other] for other in own if other != at] for at, own in enumerate(near))
    return [
        f"It overlaps {quoted(names, 3)}, so each crash counts for the nearer one." if names else ""
        for names in others
    ]


def in_words(table: pd.DataFrame) -> str:
    total = table.iloc[-1]
    if pd.isna(total["ratio"]):
        return "No scheme could be assessed."
    said = {
        "fewer than expected": f"That is clearly fewer, by about {1 - total['ratio']:.0%}.",
        "more than expected": f"That is clearly more, by about {total['ratio'] - 1:.0%}.",
        "no clear change": "That is no clear change: it may be anything from "
        f"{1 - total['ratio_low']:.0%} fewer to {total['ratio_high'] - 1:.0%} more.",
        "too few crashes to tell": "There are too few crashes to tell no effect from a halving.",
    }
    naive = (
        f" A plain comparison of yearly rates gives {total['naive_ratio']:.2f}, but that takes no "
        "account of the area's trend, or of bad years being followed by more usual ones."
    )
    return (
        f"The schemes had {total['ksi_before']:,} KSI crashes before they opened and "
        f"{total['ksi_after']:,} after, where {total['expected_after']:,.1f} were to be expected "
        f"without them. The ratio is {total['ratio']:.2f} (95% interval "
        f"{total['ratio_low']:.2f} to {total['ratio_high']:.2f}). {said[total['verdict']]}"
    ) + naive * bool(pd.notna(total["naive_ratio"]))
