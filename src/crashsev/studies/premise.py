"""The DBS-Adam paper's premise: are batches with more minority rows rated harder?"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crashsev.reporting.style import GREY
from crashsev.studies.aggregates import long, side_by_side, spread
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.variant import Variant
from crashsev.studies.matched_rates import Case, mean_difficulty, uses_dbs_adam
from crashsev.studies.study import LABELS, Study

_UNRESAMPLED = "leak_free, without resampling"


def run(
    study: Study,
    variants: Mapping[str, Variant],
    seeds: list[int],
    compared: Mapping[Case, Outcome],
) -> None:
    """`compared` has the fits of these `variants`, one for each optimiser."""
    proposed = variants["dbs_adam"]
    forms = {name: variant for name, variant in variants.items() if uses_dbs_adam(variant)}
    outcomes = {
        (LABELS[p], name, seed): o for (p, name, seed), o in compared.items() if name in forms
    }
    outcomes |= study.fit(
        "The premise, on imbalanced batches",
        {
            (_UNRESAMPLED, name, seed): (
                "leak_free",
                variant.seeded(seed).changed({"resamplers": ["none"]}),
            )
            for name, variant in forms.items()
            for seed in seeds
        },
    )
    majority = int(np.bincount(study.data(proposed.dataset).y).argmax())
    measures = {name: _measure(outcome, majority) for name, outcome in outcomes.items()}
    keys = ["protocol", "form"]
    table = spread(long(measures, [*keys, "seed"]), [*keys, "metric"])
    title = "The premise: a batch's difficulty against its share of rare rows"
    study.table("premise", title, table, side_by_side(table, keys, "metric"))
    first = {key[:2]: outcome for key, outcome in outcomes.items() if key[2] == seeds[0]}
    study.figure(
        "difficulty", "Difficulty and rate over training", partial(_plot, first, proposed.bilstm.lr)
    )


def _measure(outcome: Outcome, majority: int) -> dict[str, float]:
    """Resampling makes the data's rare classes common, so both senses of "rare" are measured."""
    assert outcome.batch_counts is not None and outcome.difficulty is not None
    shares = outcome.batch_counts / outcome.batch_counts.sum(1, keepdims=True)
    rare = {"rare in the data": majority, "rare in training": int(shares.mean(0).argmax())}
    correlations = {
        f"r with rows {sense}": np.corrcoef(1 - shares[:, commonest], outcome.difficulty)[0, 1]
        for sense, commonest in rare.items()
    }
    return {"mean difficulty": mean_difficulty(outcome), **correlations}


def _plot(outcomes: Mapping[tuple[str, str], Outcome], lr: float) -> Figure:
    protocols, forms = (list(dict.fromkeys(part)) for part in zip(*outcomes))
    figure = Figure(figsize=(4.6 * len(forms), 2.1 * len(protocols)))
    grid = figure.subplots(len(protocols), len(forms), squeeze=False, sharey=True)
    for (protocol, form), outcome in outcomes.items():
        axes, difficulty = (
            grid[protocols.index(protocol), forms.index(form)],
            pd.Series(outcome.difficulty),
        )
        axes.plot(difficulty, ".", color=GREY, markersize=1, alpha=0.3)
        axes.plot(difficulty.rolling(100, min_periods=1).mean())
        axes.set(title=f"{form}\n{protocol}", xlabel="Batch", ylabel="Difficulty", ylim=(0, 1.05))
        axes.secondary_yaxis("right", (lambda d: d * lr, lambda rate: rate / lr)).set_ylabel("Rate")
    figure.suptitle("Each batch, and the mean of the last 100")
    return figure
