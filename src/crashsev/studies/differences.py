"""Testing and publishing the differences between a study's variants."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crashsev.evaluation import significance
from crashsev.reporting.style import BLUE, GREY, as_png
from crashsev.reporting.tables import p_value, write_csv
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.study import Study, long, nested_means, side_by_side, spread

METHOD = (
    "Scores are means ± standard deviations over grouped splits, which all variants share. A "
    "difference has a 95% interval with Nadeau and Bengio's correction for splits that overlap, or "
    "for the one split by date, from a paired bootstrap of the test crashes. Its verdict follows "
    "Holm's correction over the pairs of one data set and metric. `splits.csv` has every score."
)
UNDETECTED = "no detectable difference"

# A data set, a variant and a split.
Case = tuple[str, str, int]


def test(
    outcomes: Mapping[Case, Outcome], pairs: Iterable[tuple[str, str, str]], metrics: Sequence[str]
) -> pd.DataFrame:
    """A row for each metric of each (data set, variant, baseline)."""
    rows = []
    for dataset, variant, baseline in pairs:
        splits = [case[2] for case in outcomes if case[:2] == (dataset, variant)]
        ours = [outcomes[dataset, variant, i] for i in splits]
        theirs = [outcomes[dataset, baseline, i] for i in splits]
        for metric in metrics:
            names = {"dataset": dataset, "variant": variant, "baseline": baseline, "metric": metric}
            score = np.mean([outcome.scores[metric] for outcome in ours])
            rows.append(names | {"score": score} | _difference(ours, theirs, metric)._asdict())
    table = pd.DataFrame(rows)
    families = table.groupby(["dataset", "metric"])["p"]
    table["p_holm"] = families.transform(lambda p: significance.holm(p.to_numpy()))
    table["verdict"] = [
        significance.direction(metric, difference) if p < significance.LEVEL else UNDETECTED
        for metric, difference, p in zip(table["metric"], table["difference"], table["p_holm"])
    ]
    return table


def _difference(ours: list[Outcome], theirs: list[Outcome], metric: str) -> significance.Difference:
    gaps = np.array([a.scores[metric] - b.scores[metric] for a, b in zip(ours, theirs)])
    if ours[0].resamples and theirs[0].resamples:
        resamples = ours[0].resamples[metric] - theirs[0].resamples[metric]
        return significance.resampled(gaps[0], resamples)
    return significance.corrected(gaps, float(np.mean([one.test_per_train for one in ours])))


def readable(tests: pd.DataFrame) -> pd.DataFrame:
    table = tests.drop(columns=["low", "high", "p"]).rename(columns={"p_holm": "p (Holm)"})
    table["p (Holm)"] = table["p (Holm)"].map(p_value)
    bounds = [f"{low:+z.3f} to {high:+z.3f}" for low, high in zip(tests["low"], tests["high"])]
    table.insert(table.columns.get_loc("difference") + 1, "95% interval", bounds)
    return table


def publish(
    study: Study, outcomes: Mapping[Case, Outcome], tests: pd.DataFrame, shown: Sequence[str]
) -> dict[str, Any]:
    """Write the figure and the tables. Returns the content of the study's metrics file."""
    keys = ["dataset", "variant"]
    samples = long({case: one.scores for case, one in outcomes.items()}, [*keys, "split"])
    by_split = samples.pivot_table("value", [*keys, "split"], "metric", sort=False)
    write_csv(study.folder / "splits.csv", by_split.reset_index())
    study.figure("differences", "Differences, with 95% intervals", _plot(tests))
    study.typeset("differences", "Differences", tests, readable(tests))
    scores = spread(samples, [*keys, "metric"])
    leading = side_by_side(scores[scores["metric"].isin(shown)], keys, "metric", decimals=3)
    study.typeset("scores", "Scores", scores, leading[[*keys, *dict.fromkeys(shown)]])
    return nested_means(samples, [*keys, "metric"]) | as_metrics(tests)


def as_metrics(tests: pd.DataFrame) -> dict[str, Any]:
    keys = ["dataset", "variant", "baseline", "metric"]
    figures = tests.melt(keys, ["difference", "low", "high", "p_holm"], "figure")
    return {"differences": nested_means(figures, [*keys, "figure"])}


@as_png
def _plot(tests: pd.DataFrame) -> Figure:
    """A row of panels per data set, and a column per metric. A filled dot is a clear difference."""
    metrics, datasets = list(tests["metric"].unique()), list(tests["dataset"].unique())
    heights = [0.9 + 0.24 * (tests["dataset"] == name).sum() / len(metrics) for name in datasets]
    figure = Figure(figsize=(2.6 + 2.5 * len(metrics), sum(heights) + 0.3))
    grid = figure.subplots(
        len(datasets), len(metrics), squeeze=False, sharey="row", height_ratios=heights
    )
    for (dataset, metric), rows in tests.groupby(["dataset", "metric"]):
        axes, places = grid[datasets.index(dataset), metrics.index(metric)], np.arange(len(rows))
        fill = np.where(rows["verdict"] == UNDETECTED, "white", BLUE)
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(places, rows["low"], rows["high"], color=BLUE)
        axes.scatter(rows["difference"], places, c=fill, edgecolors=BLUE, zorder=3)
        axes.set_yticks(places, rows["variant"] + " − " + rows["baseline"])
        axes.set(title=f"{dataset}: {metric}", ylim=(len(rows) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=4)
    figure.supxlabel("A filled dot is clear after Holm's correction", fontsize="small")
    return figure
