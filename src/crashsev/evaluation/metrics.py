"""The headline metrics, on the test rows or on many resamples of their groups at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse

from crashsev.data.survey import Clusters
from crashsev.models.predictions import Predictions, Run

HEADLINE = (
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "ksi_recall",
    "ksi_precision",
    "ksi_auc",
    "ksi_average_precision",
    "log_loss",
)
# The full tables have these too.
FULL = (*HEADLINE, "false_alarm_rate", "g_mean", "mcc")
# These judge the probabilities alone. The others also depend on the decision rule.
THRESHOLD_FREE = ("ksi_auc", "ksi_average_precision", "log_loss")
LOWER_IS_BETTER = ("log_loss", "false_alarm_rate")
RISKIEST = {"ksi_in_top_10": 0.1, "ksi_in_top_20": 0.2}
RESAMPLES = 1000
# Large test sets are resampled in blocks of whole groups, with scores pooled into this many ranks.
_MAX_BLOCKS = 4096
_MAX_RANKS = 4096
_FEW_CLUSTERS = 100  # With more, the plain bootstrap's variance is within 1% of the right one.


@dataclass(frozen=True)
class Resamples:
    """Each row's block, how often each resample draws each block, and any survey weights."""

    block: np.ndarray
    draws: np.ndarray
    weight: np.ndarray | None = None

    @classmethod
    def plain(cls, n: int, weight: np.ndarray | None = None) -> Self:
        return cls(np.zeros(n, int), np.ones((1, 1)), weight)

    @classmethod
    def bootstrap(cls, clusters: Clusters, seed: int = 0) -> Self:
        """Draw whole clusters with replacement. Equal clusters and seeds give equal draws."""
        rng = np.random.default_rng(seed)
        if len(clusters.sizes) > 1 or len(clusters) <= _FEW_CLUSTERS:
            return cls._within_strata(clusters, rng)
        blocks = min(len(clusters), _MAX_BLOCKS)
        draws = np.empty((RESAMPLES, blocks), np.uint8)  # No block is drawn 256 times.
        for counts in draws:
            counts[:] = np.bincount(rng.integers(blocks, size=blocks), minlength=blocks)
        block = (rng.permutation(len(clusters)) % blocks)[clusters.of_row]
        return cls(
            block, np.asfortranarray(draws).astype(float)
        )  # In the order that `tally` reads.

    @classmethod
    def _within_strata(cls, clusters: Clusters, rng: np.random.Generator) -> Self:
        """Rao and Wu's (1988): one draw fewer than a stratum's size gives the right variance."""
        block, draws = np.empty(len(clusters), int), list[np.ndarray]()
        for stratum, size in enumerate(clusters.sizes):
            n = min(size, max(2, _MAX_BLOCKS // len(clusters.sizes)))
            start = sum(one.shape[1] for one in draws)
            block[clusters.stratum == stratum] = start + rng.permutation(size) % n
            draws.append(
                rng.multinomial(max(1, n - 1), np.ones(n) / n, RESAMPLES) * n / max(1, n - 1)
            )
        return cls(block[clusters.of_row], np.asfortranarray(np.hstack(draws)))

    def tally(self, bins: np.ndarray, n_bins: int, values: np.ndarray | float = 1.0) -> np.ndarray:
        """(resamples, bins): the sum of `values` in each bin."""
        values = np.broadcast_to(values, len(bins)) * (1.0 if self.weight is None else self.weight)
        sums = scipy.sparse.csr_array((values, (bins, self.block)), (n_bins, self.draws.shape[1]))
        return (sums @ self.draws.T).T


def score(test: Predictions, run: Run) -> dict[str, float]:
    values = resampled(test, run, Resamples.plain(len(test.y)))
    return {name: float(value[0]) for name, value in values.items()}


def interval(samples: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the resamples in which the metric is defined."""
    defined = samples[~np.isnan(samples)]
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
    return float(low), float(high)


@np.errstate(invalid="ignore", divide="ignore")
def resampled(test: Predictions, run: Run, resamples: Resamples) -> dict[str, np.ndarray]:
    """Each of the `FULL` metrics, per resample."""
    resamples = replace(resamples, weight=test.weight)
    counts = confusion(test.y, run.predicted, len(test.classes), resamples)
    positive, negative = ranked(test.is_ksi, test.p_ksi(run), resamples)
    found = positive.cumsum(1)
    precision = found / (found + negative.cumsum(1) + 1e-300)
    p_true = run.probabilities[np.arange(len(test.y)), test.y]
    total_log_loss = resamples.tally(np.zeros(len(test.y), int), 1, -np.log(p_true.clip(1e-15)))
    return of_decisions(counts, test.first_ksi) | {
        "ksi_auc": _area(positive, negative, found),
        "ksi_average_precision": np.einsum("rs,rs->r", positive, precision) / found[:, -1],
        "log_loss": total_log_loss[:, 0] / counts.sum((1, 2)),
    }


@np.errstate(invalid="ignore", divide="ignore")
def of_decisions(counts: np.ndarray, first_ksi: int) -> dict[str, np.ndarray]:
    """From confusion matrices (resamples, true, predicted). Means skip absent classes."""
    hits, actual, called = counts.diagonal(0, 1, 2), counts.sum(2), counts.sum(1)
    found = counts[:, first_ksi:, first_ksi:].sum((1, 2))
    alarms = counts[:, :first_ksi, first_ksi:].sum((1, 2))
    n, recalls = actual.sum(1), hits / actual
    covariance = n * hits.sum(1) - (actual * called).sum(1)
    variances = (n**2 - (actual**2).sum(1)) * (n**2 - (called**2).sum(1))
    return {
        "accuracy": hits.sum(1) / n,
        "balanced_accuracy": np.nanmean(recalls, 1),
        "macro_f1": np.nanmean(2 * hits / (actual + called), 1),
        "ksi_recall": found / actual[:, first_ksi:].sum(1),
        "ksi_precision": np.nan_to_num(found / (found + alarms)),
        "false_alarm_rate": alarms / actual[:, :first_ksi].sum(1),
        "g_mean": np.exp(np.nanmean(np.log(recalls), 1)),
        "mcc": np.where(variances > 0, covariance / np.sqrt(variances), 0),
    }


def confusion(
    y: np.ndarray, predicted: np.ndarray, k: int, resamples: Resamples | None = None
) -> np.ndarray:
    """(resamples, true, predicted)"""
    resamples = resamples or Resamples.plain(len(y))
    return resamples.tally(y.astype(int) * k + predicted, k * k).reshape(-1, k, k)


def ranked(
    is_ksi: np.ndarray, p_ksi: np.ndarray, resamples: Resamples | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """KSI rows and other rows at each distinct score, highest first: (resamples, scores) each."""
    resamples = resamples or Resamples.plain(len(is_ksi))
    rank = np.unique(-p_ksi.round(12), return_inverse=True)[1]
    if len(resamples.draws) > 1:  # A run of scores with no KSI row may as well be one score.
        has_ksi = np.bincount(rank, is_ksi) > 0
        rank = np.cumsum(np.concatenate([[False], has_ksi[1:] | has_ksi[:-1]]))[rank]
        if rank.max() >= _MAX_RANKS:
            rank = rank * _MAX_RANKS // (rank.max() + 1)
    n = int(rank.max()) + 1
    return resamples.tally(rank, n, is_ksi), resamples.tally(rank, n, ~is_ksi)


@np.errstate(invalid="ignore", divide="ignore")
def in_the_riskiest(test: Predictions, run: Run, resamples: Resamples) -> dict[str, np.ndarray]:
    """Per resample, the share of KSI rows that are among the riskiest rows. Ties are averaged."""
    ksi, others = ranked(test.is_ksi, test.p_ksi(run), replace(resamples, weight=test.weight))
    flagged, found = (np.pad(own.cumsum(1), ((0, 0), (1, 0))) for own in (ksi + others, ksi))
    wanted = np.outer(flagged[:, -1], list(RISKIEST.values()))
    reached = np.array(list(map(np.interp, wanted, flagged, found)))
    return dict(zip(RISKIEST, reached.T / found[:, -1]))


def auc(is_ksi: np.ndarray, p_ksi: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The ROC-AUC alone, or NaN without both kinds of row."""
    positive, negative = ranked(is_ksi, p_ksi, Resamples.plain(len(is_ksi), weight))
    with np.errstate(invalid="ignore"):
        return float(_area(positive, negative, positive.cumsum(1))[0])


def _area(positive: np.ndarray, negative: np.ndarray, found: np.ndarray) -> np.ndarray:
    """`found` is the running sum of `positive`."""
    ahead = np.einsum("rs,rs->r", negative, found) - np.einsum("rs,rs->r", negative, positive) / 2
    return ahead / (found[:, -1] * negative.sum(1))


def bootstrapped(test: Predictions, run: Run, seed: int = 0) -> dict[str, np.ndarray]:
    """The metrics on resamples of the test groups. Runs on the same rows get the same resamples."""
    return resampled(test, run, Resamples.bootstrap(test.clusters, seed))


@np.errstate(invalid="ignore", divide="ignore")
def per_class(counts: np.ndarray, classes: list[str]) -> list[dict[str, str | float]]:
    """The papers' class reports from one confusion matrix, with the mean weighted by rows last."""
    hits, actual, called = counts.diagonal(), counts.sum(1), counts.sum(0)
    fpr = (called - hits) / (counts.sum() - actual)
    rates = {"precision": hits / called, "recall": hits / actual, "fpr": fpr, "tnr": 1 - fpr}
    rates["f1"] = 2 * hits / (actual + called)
    table = np.nan_to_num(np.column_stack(list(rates.values())))
    table = np.vstack([table, actual @ table / actual.sum()])
    return [
        {"class": name, "rows": round(rows), **dict(zip(rates, values))}
        for name, rows, values in zip(
            [*classes, "weighted"], [*actual, actual.sum()], table.tolist()
        )
    ]
