"""The York paper's tables. RUMC is its name for random undersampling of the majority class."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Literal, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic import PositiveInt

from crashsev.data.dataset import Dataset
from crashsev.evaluation.metrics import HEADLINE, per_class
from crashsev.io.columns import Categories
from crashsev.reporting.style import BLUE, VERMILION
from crashsev.settings.params import Params
from crashsev.studies.aggregates import long, nested_means, side_by_side, spread
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.protocols import cross_validate, forest_importance
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans import (
    PROTOCOL,
    Changes,
    Splits,
    StudyPlan,
    check_splits,
    honour,
    make_variant,
    names_in,
)
from crashsev.studies.study import Study
from crashsev.support.errors import InputError
from crashsev.support.validation import dotted

METHOD = (
    'Means ± standard deviations over the splits; the paper made one. Its "F + I" is KSI here, and '
    'its "property damage only" is STATS19\'s slight injury. The published rates of Tables 3 and 4 '
    "follow from the counts that the paper's text gives for Table 5."
)
_FIRST_TABLE = {"none": 3, "undersample": 6}
_COLUMNS = ["row", "figure", "value"]


class Plan(StudyPlan):
    splits: Splits
    folds: Splits
    common: Changes
    search: dict[Literal["k", "trees", "attributes"], list[PositiveInt]]

    def variant(self, params: Params, model: str, resampler: str) -> Variant:
        own = {"model": model, "resamplers": [resampler]}
        return make_variant(params, "rumc.common", {"run": ["york"]}, self.common, own)

    def resamplers(self) -> list[str]:
        return names_in(self.common, "resamplers", ["none", "undersample"], "rumc")

    def variants(self, params: Params) -> dict[tuple[str, str], Variant]:
        """By model and resampler."""
        models = self.variant(params, "knn", "none").classical.models
        made = (self.variant(params, model, name) for model in models for name in self.resamplers())
        return {(one.model, one.resampler.name): one for one in made}

    def searched(self, params: Params) -> dict[tuple[str, str, str], Variant]:
        """By model, resampler and setting. Each setting is tried on the models that read it."""
        return {
            (*name, f"{setting} {value}"): start.changed({"classical": {setting: value}})
            for setting, values in self.search.items()
            for name, start in self.variants(params).items()
            if start.reads(f"classical.{setting}")
            for value in values
        }

    def check(self, params: Params) -> None:
        fits = list(self.variants(params).values())
        asked = {k: v for k, v in dotted(self.common).items() if k != "classical.models"}
        honour("rumc.common", asked, fits, PROTOCOL)
        check_splits(fits[0], params, self.splits, "rumc.splits")
        for setting in self.search:
            if not any(fit.reads(f"classical.{setting}") for fit in fits):
                raise InputError(
                    f"studies.rumc.search.{setting} would have no effect on its models"
                )

    def sample(self) -> Self:
        search = {setting: values[:1] for setting, values in self.search.items()}
        return self.model_copy(update={"splits": 2, "search": search})


def run(study: Study, plan: Plan) -> None:
    variants = plan.variants(study.params)
    forest = plan.variant(study.params, "random_forest", "paper")
    data = study.data(forest.dataset)
    splits = range(plan.splits)
    outcomes = study.fit(
        "York's models",
        {(*name, i): ("leak_free", v.seeded(i, i)) for name, v in variants.items() for i in splits},
    )

    def write(name: str, title: str, rows: Iterator[tuple[str, str, object]]) -> None:
        samples = pd.DataFrame(rows, columns=_COLUMNS).assign(protocol="leak_free")
        study.beside_published("rumc", name, title, samples)

    classes = data.declaration.classes
    for resampler, first in _FIRST_TABLE.items():
        if own := {key: outcome for key, outcome in outcomes.items() if key[1] == resampler}:
            tables = {
                "rates": _rates(own, classes, ["recall", "fpr", "tnr"]),
                "precision, recall and F1": _rates(own, classes, ["precision", "recall", "f1"]),
                "confusion matrices": _confusion(own, classes),
            }
            for number, (title, rows) in enumerate(tables.items(), first):
                write(f"table_{number}", f"Table {number}: {title}, resampler {resampler}", rows)
    if isinstance(days := data.inputs.get("day_of_week"), Categories):
        write("table_9", "Table 9: crashes by day of the week", _by_day(days, data))
    _search(study, plan)
    _importance(study, forest, splits)
    scores = {key: {name: o.scores[name] for name in HEADLINE} for key, o in outcomes.items()}
    headline = nested_means(
        long(scores, ["model", "resampler", "split"]), ["model", "resampler", "metric"]
    )
    study.finish("The York paper, table by table", METHOD, headline)


def _rates(
    outcomes: Mapping[tuple[str, str, int], Outcome], classes: list[str], figures: list[str]
) -> Iterator[tuple[str, str, object]]:
    for (model, _, _), outcome in outcomes.items():
        for row in per_class(outcome.confusion, classes):
            yield from ((f"{model}, {row['class']}", figure, row[figure]) for figure in figures)


def _confusion(
    outcomes: Mapping[tuple[str, str, int], Outcome], classes: list[str]
) -> Iterator[tuple[str, str, object]]:
    for (model, _, _), outcome in outcomes.items():
        for (actual, predicted), count in np.ndenumerate(outcome.confusion):
            yield model, f"{classes[actual]} called {classes[predicted]}", count
        yield from (
            (model, name, outcome.scores[name]) for name in ("accuracy", "balanced_accuracy")
        )


def _by_day(days: Categories, data: Dataset) -> Iterator[tuple[str, str, object]]:
    everyone = np.ones(len(data), bool)
    for code, day in enumerate(days.labels):
        today = days.codes == code
        for name, rows in {"all": everyone, "KSI": data.is_ksi, "Slight": ~data.is_ksi}.items():
            count = (today & rows).sum()
            yield day, f"{name} crashes", count
            yield day, f"% of {name} crashes", round(100 * count / rows.sum(), 2)
            if rows is not everyone:
                yield day, f"% {name} that day", round(100 * count / today.sum(), 2)


def _search(study: Study, plan: Plan) -> None:
    jobs = {
        name: partial(cross_validate, *study.rows_for(variant), plan.folds)
        for name, variant in plan.searched(study.params).items()
    }
    scores = {
        (*name, index): {metric: fold[metric] for metric in ("accuracy", "balanced_accuracy")}
        for name, folds in study.runner.run("The search", jobs).items()
        for index, fold in enumerate(folds)
    }
    keys = ["model", "resampler", "setting"]
    table = spread(long(scores, [*keys, "fold"]), [*keys, "metric"])
    title = f"The {plan.folds}-fold search (the paper chose k 1, trees 100, attributes 5)"
    study.table("search", title, table, side_by_side(table, keys, "metric"))


def _importance(study: Study, variant: Variant, splits: range) -> None:
    jobs = {i: partial(forest_importance, *study.rows_for(variant.seeded(i, i))) for i in splits}
    found = study.runner.run("Importance", jobs)
    samples = long(
        {(name, i): both for i in splits for name, both in found[i].items()}, ["field", "split"]
    )
    table = spread(samples, ["field", "metric"])
    title = "Figure 6: Gini importance beside held-out permutation importance"
    study.table("importance", title, table, side_by_side(table, ["field"], "metric"))
    study.figure("importance", title, partial(_plot_importance, table))


def _plot_importance(table: pd.DataFrame) -> Figure:
    wide = table.pivot(index="field", columns="metric").sort_values(("ours", "gini"))
    figure = Figure(figsize=(9, 4.8))
    panels = {
        "gini": ("Gini importance, of the largest", BLUE),
        "permutation": ("ROC-AUC lost on test rows when shuffled", VERMILION),
    }
    names = [name.replace("_", " ").capitalize() for name in wide.index]
    for axes, (metric, (title, colour)) in zip(figure.subplots(1, 2, sharey=True), panels.items()):
        axes.barh(names, wide["ours", metric], xerr=wide["sd", metric], color=colour)
        axes.set_title(title)
    return figure
