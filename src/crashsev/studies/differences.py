"""Testing and publishing the differences between a study's variants."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crashsev.evaluation import significance
from crashsev.reporting import wording
from crashsev.reporting.style import BLUE, GREY
from crashsev.reporting.tables import as_csv, p_value
from crashsev.studies.aggregates import long, nested_means, side_by_side, signed, spread
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.variant import Variant
from crashsev.studies.study import Study

METHOD = (
    "Scores are means ± standard deviations over grouped splits, which all variants share. A "
    "difference has a 95% interval with Nadeau and Bengio's correction for splits that overlap, or "
    "for the one split by date, from a paired bootstrap of the test crashes. Its verdict follows "
    "Holm's correction over the pairs of one data set and metric. `splits.csv` has every score."
)
TESTED = ["ksi_auc", "balanced_accuracy", "macro_f1"]
UNDETECTED = "no detectable difference"

# A data set, a variant and a split.
Case = tuple[str, str, int]
# By data set and variant, the label of each.
Labels = Mapping[tuple[str, str], tuple[str, str]]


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
            found = _difference(ours, theirs, metric)._asdict()
            rows.append(names | {"splits": len(splits), "score": score} | found)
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
    table = signed(tests).drop(columns="p").assign(p_holm=tests["p_holm"].map(p_value))
    return table.rename(columns={"p_holm": "p (Holm)"})


def labels(study: Study, cases: Mapping[Case, Variant]) -> Labels:
    """Variants whose methods have the same labels are told apart by their names."""
    variants = {case[:2]: variant for case, variant in cases.items()}
    taken = Counter((dataset, variant.describe()) for (dataset, _), variant in variants.items())
    found = {}
    for (dataset, name), variant in variants.items():
        title = study.title(variant.dataset) + dataset.removeprefix(variant.dataset)
        label = variant.describe()
        found[dataset, name] = (
            title,
            label + f" ({name.replace('_', ' ')})" * (taken[dataset, label] > 1),
        )
    return found


def publish(
    study: Study,
    outcomes: Mapping[Case, Outcome],
    tests: pd.DataFrame,
    shown: Sequence[str],
    names: Labels,
) -> dict[str, Any]:
    """Add the figure and the tables. Returns the content of the study's metrics file.

    The CSV files have ids, for programs. The page, the LaTeX and the figure have labels.
    """
    keys = ["dataset", "variant"]
    samples = long({case: one.scores for case, one in outcomes.items()}, [*keys, "split"])
    by_split = samples.pivot_table("value", [*keys, "split"], "metric", sort=False)
    study.files["splits.csv"] = as_csv(by_split.reset_index()).encode()
    labelled = _labelled(tests, names).assign(metric=tests["metric"].map(wording.heading))
    study.figure("differences", "Differences, with 95% intervals", partial(_plot, labelled))
    study.typeset(
        "differences", "Differences", tests, readable(labelled).rename(columns=wording.heading)
    )
    scores = spread(samples, [*keys, "metric"])
    leading = side_by_side(scores[scores["metric"].isin(shown)], keys, "metric", decimals=3)
    leading = leading.merge(samples.groupby(keys)["split"].nunique().reset_index(name="splits"))
    leading = _labelled(leading[[*keys, "splits", *dict.fromkeys(shown)]], names)
    study.typeset("scores", "Scores", scores, leading.rename(columns=wording.heading))
    return nested_means(samples, [*keys, "metric"]) | as_metrics(tests)


def _labelled(table: pd.DataFrame, names: Labels) -> pd.DataFrame:
    models = {
        column: [names[key][1] for key in zip(table["dataset"], table[column])]
        for column in ("variant", "baseline")
        if column in table
    }
    titles = [names[key][0] for key in zip(table["dataset"], table["variant"])]
    return table.assign(dataset=titles, **models)


def as_metrics(tests: pd.DataFrame) -> dict[str, Any]:
    keys = ["dataset", "variant", "baseline", "metric"]
    figures = tests.melt(keys, ["difference", "low", "high", "p_holm"], "figure")
    return {"differences": nested_means(figures, [*keys, "figure"])}


def _plot(tests: pd.DataFrame) -> Figure:
    """A row of panels per data set, and a column per metric. A filled dot is a clear difference."""
    metrics, datasets = list(tests["metric"].unique()), list(tests["dataset"].unique())
    heights = [1.2 + 0.24 * (tests["dataset"] == name).sum() / len(metrics) for name in datasets]
    figure = Figure(figsize=(4.6 + 2.5 * len(metrics), sum(heights) + 0.3))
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
        heading = f"{dataset} (splits: {rows['splits'].max()})" if metric == metrics[0] else ""
        axes.set(title=metric, ylim=(len(rows) - 0.5, -0.5))
        axes.annotate(
            heading, (0, 1), (0, 20), "axes fraction", "offset points", ha="center", weight="bold"
        )
        axes.locator_params(axis="x", nbins=4)
    figure.supxlabel("A filled dot is clear after Holm's correction", fontsize="small")
    return figure
