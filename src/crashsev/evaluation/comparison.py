"""Whether the difference between two sets of predictions is more than noise."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crashsev.evaluation import metrics, significance
from crashsev.models.predictions import Predictions, RunName

Margins = Mapping[str, Mapping[str, Mapping[str, float]]]


@dataclass
class Change:
    """`low` and `high` bound the change over test crashes; `margin` is what a new seed can do.

    `p_holm` is set where the change is one of many that are tested together.
    """

    model: str
    resampler: str
    metric: str
    before: float
    after: float
    low: float
    high: float
    margin: float | None
    p_holm: float | None = None

    @property
    def verdict(self) -> str:
        change = self.after - self.before
        clear = (self.low > 0 or self.high < 0) and (self.p_holm or 0) < significance.LEVEL
        if not clear or abs(change) <= (self.margin or 0):
            return "within noise"
        return significance.direction(self.metric, change)


def same_rows(a: Predictions, b: Predictions) -> bool:
    pairs = ((a.row, b.row), (a.y, b.y), (a.is_ksi, b.is_ksi))
    return all(np.array_equal(*pair) for pair in pairs)


def changes(a: Predictions, b: Predictions, margins: Margins) -> Iterator[Change]:
    """Each metric that moved. On the same rows, both sides get the same resamples."""
    of_a = metrics.Resamples.bootstrap(a.groups)
    of_b = of_a if same_rows(a, b) else metrics.Resamples.bootstrap(b.groups, seed=1)
    for name in (name for name in a.runs if name in b.runs):
        before, after = metrics.score(a, a.runs[name]), metrics.score(b, b.runs[name])
        moved = [m for m in metrics.HEADLINE if round(before[m], 4) != round(after[m], 4)]
        if not moved:
            continue
        old = metrics.resampled(a, a.runs[name], of_a)
        new = metrics.resampled(b, b.runs[name], of_b)
        for metric in moved:
            bounds = metrics.interval(new[metric] - old[metric])
            margin = _margin(margins, name, metric)
            yield Change(*name, metric, before[metric], after[metric], *bounds, margin)


def against(
    test: Predictions, baseline: RunName, names: Sequence[str], margins: Margins
) -> Iterator[Change]:
    """These metrics of every other run, from the baseline's, with Holm's correction per metric."""
    resamples = metrics.Resamples.bootstrap(test.groups)
    scores = {run: metrics.score(test, test.runs[run]) for run in test.runs}
    samples = {run: metrics.resampled(test, test.runs[run], resamples) for run in test.runs}
    for metric in names:
        found, p_values = [], []
        for run in (run for run in test.runs if run != baseline):
            before, after = scores[baseline][metric], scores[run][metric]
            resamples = samples[run][metric] - samples[baseline][metric]
            _, low, high, p = significance.resampled(after - before, resamples)
            # A margin is for the difference of two seeds, and each side here brings one.
            both = [
                m for side in (run, baseline) if (m := _margin(margins, side, metric)) is not None
            ]
            margin = float(np.sqrt(np.mean(np.square(both)))) if len(both) == 2 else None
            found.append(Change(*run, metric, before, after, low, high, margin))
            p_values.append(p)
        for change, p_holm in zip(found, significance.holm(np.array(p_values))):
            yield replace(change, p_holm=p_holm)


def _margin(margins: Margins, run: RunName, metric: str) -> float | None:
    return margins.get(run[0], {}).get(run[1], {}).get(metric)
