"""Whether the difference between two models' scores is more than noise.

There are two sources of noise: which crashes are in the test set, which a paired bootstrap
measures, and the seed, which the study `seed_margins` measures.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from crashsev.evaluation import metrics, significance
from crashsev.evaluation.metrics import HEADLINE, THRESHOLD_FREE, Resamples
from crashsev.models.predictions import Predictions, Run, RunName

SAME_RULE = (
    "For the metrics that need a decision, every model follows the same rule: it predicts the "
    "class that is likeliest relative to its mean probability of that class on the training rows."
)
LEADING = "ksi_auc"
UNSETTLED = "unsettled"
DECIDED = tuple(metric for metric in HEADLINE if metric not in THRESHOLD_FREE)
_DECIMALS = 4  # As in the metrics files.

# Under which rule a metric is scored: it needs none, the same for all models, or the model's own.
Rule = Literal["no rule", "same rule", "own rule"]
Scores = dict[tuple[Rule, str], Any]
# The content of seed_margins.json for one data set: by model and resampler.
Margins = Mapping[str, Mapping[str, Mapping[str, Any]]]


@dataclass
class Change:
    """`low`, `high` and `p` allow for the test crashes, and with a `margin` for both seeds too.

    If only the earlier model's seeds were measured, `p_reseeded` tests whether the later one could
    be that model with another seed.
    """

    dataset: str
    model: str
    resampler: str
    rule: Rule
    metric: str
    before: float
    after: float
    low: float
    high: float
    margin: float | None
    p: float
    p_reseeded: float | None = None

    @property
    def direction(self) -> str | None:
        """ "better" or "worse", if the change is beyond its interval's noise."""
        is_clear = self.p < significance.LEVEL
        return significance.direction(self.metric, self.after - self.before) if is_clear else None

    @property
    def verdict(self) -> str:
        """A rule trades one kind of error for another, so a score under its own is not judged."""
        if not (said := self.direction):
            return "within noise"
        if (self.p_reseeded or 0) >= significance.LEVEL:
            return UNSETTLED
        if self.rule == "own rule":
            said = "higher" if said == "better" else "lower"
        return f"{said} on one seed" if self.margin is None and self.p_reseeded is None else said

    @property
    def largest_loss(self) -> float:
        """The interval rules out any loss that is larger."""
        return max(0.0, self.high if self.metric in metrics.LOWER_IS_BETTER else -self.low)


@dataclass
class Scored:
    """One model's scores, those on each resample of the test crashes, and its seed margins."""

    scores: Scores
    resampled: Scores
    margins: Mapping[str, Any] | None

    @classmethod
    def of(
        cls, test: Predictions, name: RunName, resamples: Resamples, known: Sequence[Margins]
    ) -> "Scored":
        """Margins count only if one of the fits that they come from has this model's scores."""
        found = scores(test, test.runs[name])
        entries = (one.get(name[0], {}).get(name[1], {}) for one in known)
        measured = (entry for entry in entries if _signature(found) in entry.get("fits", []))
        return cls(found, _resampled(test, test.runs[name], resamples), next(measured, None))


def scores(test: Predictions, run: Run) -> Scores:
    plain = _resampled(test, run, Resamples.plain(len(test.y)))
    return {key: float(value[0]) for key, value in plain.items()}


def measure_margins(seeds: Sequence[Scores]) -> dict[str, Any]:
    """One model's entry in seed_margins.json. `fits` tells which model they were measured on."""
    entry: dict[str, Any] = {}
    for rule, metric in seeds[0]:
        margin = significance.seed_margin(np.array([one[rule, metric] for one in seeds]))
        home = entry.setdefault("same_rule", {}) if rule == "same rule" else entry
        home[metric] = round(min(margin, _upper_bound(metric)), _DECIMALS)
    return entry | {"fits": list(map(_signature, seeds))}


def same_rows(a: Predictions, b: Predictions) -> bool:
    pairs = ((a.row, b.row), (a.y, b.y), (a.is_ksi, b.is_ksi))
    return all(np.array_equal(*pair) for pair in pairs)


def changes(
    dataset: str, a: Predictions, b: Predictions, margins: Sequence[Margins]
) -> Iterator[Change]:
    """Each metric that moved. On the same rows, both sides get the same resamples."""
    of_a = Resamples.bootstrap(a.clusters)
    of_b = of_a if same_rows(a, b) else Resamples.bootstrap(b.clusters, seed=1)
    for name in (name for name in a.runs if name in b.runs):
        if moved := _moved(scores(a, a.runs[name]), scores(b, b.runs[name])):
            old, new = Scored.of(a, name, of_a, margins), Scored.of(b, name, of_b, margins)
            for key in moved:
                change = _change(dataset, name, key, old, new)
                if old.margins and not new.margins:
                    twin = replace(new, margins=old.margins)
                    change.p_reseeded = _change(dataset, name, key, old, twin).p
                yield change


def against(
    dataset: str,
    test: Predictions,
    baseline: RunName,
    shown: Sequence[str],
    margins: Sequence[Margins],
) -> Iterator[Change]:
    """These metrics of every other model, from the baseline's, and never under their own rules."""
    resamples = Resamples.bootstrap(test.clusters)
    scored = {name: Scored.of(test, name, resamples, margins) for name in test.runs}
    old = scored.pop(baseline)
    for key in (key for key in old.scores if key[0] != "own rule" and key[1] in shown):
        yield from (_change(dataset, name, key, old, new) for name, new in scored.items())


def adjusted(found: Iterable[Change]) -> list[Change]:
    """With p-values such that, if nothing has truly changed, none is clear in 95% of runs.

    The leading metric has half of that 5%, and the others share the rest, each by Holm's method.
    """
    found = list(found)
    is_leading = np.array([one.metric == LEADING for one in found], bool)

    def corrected(values: list[float]) -> list[float]:
        p = np.array(values)
        for family in (is_leading, ~is_leading):
            p[family] = np.minimum(1, 2 * significance.holm(p[family]))
        return p.tolist()

    reseeded = corrected([one.p if one.p_reseeded is None else one.p_reseeded for one in found])
    return [
        replace(one, p=p, p_reseeded=None if one.p_reseeded is None else again)
        for one, p, again in zip(found, corrected([one.p for one in found]), reseeded)
    ]


def _resampled(test: Predictions, run: Run, resamples: Resamples) -> Scores:
    own = metrics.resampled(test, run, resamples)
    found: Scores = {("no rule", metric): own[metric] for metric in THRESHOLD_FREE}
    if run.balanced is not None:
        weighted = replace(resamples, weight=test.weight)
        counts = metrics.confusion(test.y, run.balanced, len(test.classes), weighted)
        same = metrics.of_decisions(counts, test.first_ksi)
        found |= {("same rule", metric): same[metric] for metric in DECIDED}
    return found | {("own rule", metric): own[metric] for metric in DECIDED}


def _moved(a: Scores, b: Scores) -> list[tuple[Rule, str]]:
    return [key for key in a if key in b and round(a[key], _DECIMALS) != round(b[key], _DECIMALS)]


def _signature(found: Scores) -> str:
    return " ".join(f"{found['no rule', metric]:.{_DECIMALS}f}" for metric in THRESHOLD_FREE)


def _upper_bound(metric: str) -> float:
    return np.inf if metric == "log_loss" else 1.0


def _change(dataset: str, name: RunName, key: tuple[Rule, str], old: Scored, new: Scored) -> Change:
    """Welch's t-test, in which the test crashes and each side's seed all add to the variance."""
    (rule, metric), before, after = key, old.scores[key], new.scores[key]
    variances = [float(np.nanvar(new.resampled[key] - old.resampled[key]))]
    freedoms, margin = [metrics.RESAMPLES - 1], None
    if old.margins and new.margins:
        both = []
        for entry in (old.margins, new.margins):
            both.append((entry["same_rule"] if rule == "same rule" else entry)[metric])
            variances.append(significance.seed_variance(both[-1], len(entry["fits"])))
            freedoms.append(len(entry["fits"]) - 1)
        margin = float(np.sqrt(np.mean(np.square(both))))
    _, low, high, p = significance.welch(after - before, variances, freedoms)
    low, high = max(low, -before), min(high, _upper_bound(metric) - before)
    return Change(dataset, *name, rule, metric, before, after, low, high, margin, p)
