"""Whether a change between two sets of predictions is more than noise."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from crashsev.evaluation import metrics
from crashsev.evaluation.predictions import Predictions

Margins = Mapping[str, Mapping[str, Mapping[str, float]]]


@dataclass
class Change:
    """`low` and `high` bound the change over test crashes; `margin` is what a new seed can do."""

    model: str
    resampler: str
    metric: str
    before: float
    after: float
    low: float
    high: float
    margin: float | None

    @property
    def verdict(self) -> Literal["better", "worse", "within noise"]:
        change = self.after - self.before
        if not (self.low > 0 or self.high < 0) or abs(change) <= (self.margin or 0):
            return "within noise"
        return "better" if (change < 0) == (self.metric in metrics.LOWER_IS_BETTER) else "worse"


def same_rows(a: Predictions, b: Predictions) -> bool:
    pairs = ((a.row, b.row), (a.y, b.y), (a.is_ksi, b.is_ksi))
    return all(np.array_equal(*pair) for pair in pairs)


def changes(a: Predictions, b: Predictions, margins: Margins) -> Iterator[Change]:
    """Each metric that moved. On the same rows, both sides get the same resamples."""
    paired = same_rows(a, b)
    of_a = metrics.Weighting.bootstrap(a.groups)
    of_b = of_a if paired else metrics.Weighting.bootstrap(b.groups, seed=1)
    for name in (name for name in a.runs if name in b.runs):
        before, after = metrics.score(a, a.runs[name]), metrics.score(b, b.runs[name])
        moved = [m for m in metrics.HEADLINE if round(before[m], 4) != round(after[m], 4)]
        if not moved:
            continue
        old, new = (
            metrics.resampled(a, a.runs[name], of_a),
            metrics.resampled(b, b.runs[name], of_b),
        )
        for metric in moved:
            bounds = metrics.interval(new[metric] - old[metric])
            margin = margins.get(name[0], {}).get(name[1], {}).get(metric)
            yield Change(*name, metric, before[metric], after[metric], *bounds, margin)
