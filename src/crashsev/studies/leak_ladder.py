"""What each leak adds to a score."""

from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crashsev.reporting.wording import heading
from crashsev.settings.params import Params
from crashsev.studies.aggregates import long, nested_means, side_by_side, spread
from crashsev.studies.fits.protocols import Protocol
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans import (
    PROTOCOL,
    Changes,
    Splits,
    StudyPlan,
    briefly,
    check_splits,
    honour,
    make_variant,
)
from crashsev.studies.study import LABELS, Study

METHOD = "Means ± standard deviations over the splits. Only the order of the steps differs."
_RUNGS: dict[Protocol, str] = {
    "as_published": "Resample, then split\n(synthetic test rows)",
    "by_row": "Split by row",
    "leak_free": "Split by crash",
}
_METRICS = ("macro_f1", "ksi_auc", "accuracy")


class Plan(StudyPlan):
    splits: Splits
    common: Changes

    def variants(self, params: Params) -> dict[str, Variant]:
        return {
            model: make_variant(params, "leak_ladder.common", self.common, {"model": model})
            for model in ("random_forest", "bilstm")
        }

    def check(self, params: Params) -> None:
        fits = list(self.variants(params).values())
        honour("leak_ladder.common", self.common, fits, PROTOCOL)
        check_splits(fits[0], params, self.splits, "leak_ladder.splits")

    def sample(self) -> Self:
        return self.model_copy(update={"splits": 1, "common": briefly(self.common)})


def run(study: Study, plan: Plan) -> None:
    variants = plan.variants(study.params)
    outcomes = study.fit(
        "The leak ladder",
        {
            (protocol, model, i): (protocol, variant.seeded(i, i))
            for protocol in _RUNGS
            for model, variant in variants.items()
            for i in range(plan.splits)
        },
    )
    keys = ["protocol", "model"]
    samples = long(
        {k: {m: o.scores[m] for m in _METRICS} for k, o in outcomes.items()}, [*keys, "split"]
    )
    table = spread(samples, [*keys, "metric"])
    study.figure("ladder", "The leak ladder", partial(_plot, table))
    table["protocol"] = table["protocol"].map(LABELS)
    title = f"{variants['bilstm'].dataset}, with {variants['bilstm'].resampler.name}"
    study.table("ladder", title, table, side_by_side(table, keys, "metric"))
    study.finish("The leak ladder", METHOD, nested_means(samples, [*keys, "metric"]))


def _plot(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 2.8))
    places = np.arange(len(_RUNGS))
    for axes, metric in zip(figure.subplots(1, len(_METRICS), sharey=True), _METRICS):
        for offset, (model, rows) in zip(
            (-0.2, 0.2), table[table["metric"] == metric].groupby("model")
        ):
            bars = axes.barh(places + offset, rows["ours"], 0.38, xerr=rows["sd"], label=model)
            axes.bar_label(bars, fmt="%.2f", padding=2)
        axes.set(
            title=heading(metric),
            xlim=(0, 1.15),
            ylim=(2.6, -0.6),
            yticks=places,
            yticklabels=_RUNGS.values(),
        )
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
