"""The before-after method on schemes that did nothing, and on ones with a planted halving."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from crashsev.safety.before_after import before_after
from crashsev.safety.crashes import Crashes
from crashsev.safety.ranking import Counts
from crashsev.safety.schemes import Schemes
from crashsev.safety.sites import RADIUS
from crashsev.studies import areas
from crashsev.studies.areas import Plan
from crashsev.studies.study import Study

SCHEMES, TOWNS = 10, 200
METHOD = (
    f"In each trial, the {SCHEMES} places with the most past KSI crashes, or the most crashes, "
    "become schemes. As placebos they should have a ratio of 1. Then a random half of their later "
    "crashes is removed, and then the other half in its place, so the ratio should be 0.5. The "
    "figures are for the row "
    "`All`. Simulated towns have 100 to 1,500 junctions, each with a rate and a KSI share of its "
    "own, a trend, and 3 to 6 years on each side. York and Albany give a trial for each opening "
    "year with three years on each side, and those trials share crashes. Each British highway "
    "authority gives one, from 2015 and 2017. A real place may have had a real scheme."
)
_PICKS = {"past KSI": 1, "past crashes": 0}  # The row of `Counts.total`.
_LEAST_YEARS, _MOST_YEARS = 3, 5  # On each side of an opening.
Case = tuple[Crashes, int]  # With the opening year.


def run(study: Study, plan: Plan) -> None:
    cases: dict[str, Iterable[Case]] = {
        "simulated towns": map(town, range(5 if plan.is_sample else TOWNS)),
        "York": _windows(areas.built_in(study, "york").crashes),
    }
    if not plan.is_sample:
        cases["Albany"] = _windows(areas.albany(study).crashes)
        cases["British authorities"] = (
            (one.crashes, 2016) for one in areas.british_authorities(study)
        )
    rows = []
    for name, own in cases.items():
        trials = pd.DataFrame(
            {"pick": pick, **trial(*case, pick, seed)}
            for (seed, case), pick in product(enumerate(own), _PICKS)
        )
        for pick, found in trials.dropna(subset="placebo").groupby("pick", sort=False):
            rows.append(
                {
                    "data": name,
                    "picked_by": pick,
                    "trials": len(found),
                    **found.drop(columns="pick").mean(),
                }
            )
    table = pd.DataFrame(rows)
    study.table("trials", "The mean over trials", table)
    study.finish("Did it work", METHOD, {"trials": table.round(3).to_dict("records")})


def trial(crashes: Crashes, year: int, pick: str, seed: int) -> dict[str, float]:
    earlier, rng = crashes[crashes.year < year], np.random.default_rng(seed)
    counts = Counts.of(earlier, RADIUS)
    points = earlier.points[counts.centres[counts.apart(counts.total[_PICKS[pick]], SCHEMES, seed)]]
    opened = np.full(len(points), np.datetime64(f"{year}-01-01"))
    schemes = Schemes(list(map(str, range(len(points)))), points, opened, opened)
    is_treated = (KDTree(points).query(crashes.points)[0] <= RADIUS) & (crashes.year >= year)
    is_removed = rng.random(len(crashes)) < 0.5
    halves = (crashes[~(is_treated & gone)] for gone in (is_removed, ~is_removed))
    placebo, *two = (before_after(one, schemes, RADIUS).iloc[-1] for one in (crashes, *halves))
    planted = pd.DataFrame(two)
    return {
        "placebo": placebo["ratio"],
        "holds_1": float(placebo["ratio_low"] <= 1 <= placebo["ratio_high"]),
        "naive_placebo": placebo["naive_ratio"],
        "halving": planted["ratio"].mean(),
        "holds_half": ((planted["ratio_low"] <= 0.5) & (planted["ratio_high"] >= 0.5)).mean(),
        "halving_found": (planted["ratio_high"] < 1).mean(),
    }


def town(seed: int) -> Case:
    """Junctions lie at random, so some are neighbours. A fifth of the crashes are at none."""
    rng = np.random.default_rng(seed)
    n, before, after = int(rng.integers(100, 1500)), *rng.integers(3, 7, 2)
    shape, share, trend = rng.uniform(0.3, 2), rng.uniform(0.05, 0.25), rng.uniform(-0.06, 0.03)
    rates = rng.gamma(shape, rng.uniform(300, 900) / n / shape, n)
    shares = (share * rng.lognormal(0, rng.uniform(0, 0.5), n)).clip(max=0.9)
    counts = rng.poisson(np.outer(np.exp(trend * np.arange(before + after)), rates))
    year, junction = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), n)
    points = rng.uniform(0, 15_000, (n, 2))[junction] + rng.normal(0, 20, (len(year), 2))
    astray = rng.random(len(year)) < 0.2
    points[astray] = rng.uniform(0, 15_000, (astray.sum(), 2))
    start = (year + 40).astype("datetime64[Y]").astype("datetime64[D]") + rng.integers(
        365, size=len(year)
    )
    rows, is_ksi = np.arange(len(year)), rng.random(len(year)) < shares[junction]
    return Crashes(points, is_ksi, start, np.ones(len(rows)), rows, rows, 0, 0), 2010 + int(before)


def _windows(crashes: Crashes) -> Iterator[Case]:
    first, last = int(np.nanmin(crashes.year)), int(np.nanmax(crashes.year))
    for year in range(first + _LEAST_YEARS, last - _LEAST_YEARS + 2):
        yield (
            crashes[(crashes.year >= year - _MOST_YEARS) & (crashes.year < year + _MOST_YEARS)],
            year,
        )
