"""The leaderboard across countries: `best` beside one CatBoost and a logistic regression."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import metadata
from typing import Self

import numpy as np
import pandas as pd

from crashsev.auditing.leaks import screen
from crashsev.data.dataset import Dataset
from crashsev.evaluation import significance
from crashsev.io.columns import Categories
from crashsev.models.decisions import decide
from crashsev.models.predictions import Predictions, Run
from crashsev.preprocessing.splitting import split, stratified
from crashsev.studies import differences, real
from crashsev.studies.aggregates import rounded, signed
from crashsev.studies.fits import peers
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans import StudyPlan
from crashsev.studies.real import BUILT_IN
from crashsev.studies.runner import largest_first
from crashsev.studies.study import MissingExtraError, Study

METHOD = (
    "All three models get the same columns: those that pass the leak screen on each split's "
    "training rows. None borrows. The two peers learn KSI alone, are tuned on 15% of the training "
    f"rows, and are then refitted on all of them. CatBoost is release {peers.CATBOOST_VERSION}."
)
_PEERS = ("catboost", "logistic")
_LABELS = {"best": "Calibrated blend", "catboost": "CatBoost", "logistic": "Logistic regression"}
# The most rows for each number of splits.
_SPLITS = {5000: 20, 20_000: 10, np.inf: 3}


class Plan(StudyPlan):
    sources: list[str] = [*BUILT_IN, *(n for n in real.described() if not n.startswith(BUILT_IN))]
    most_splits: int = max(_SPLITS.values())

    def sample(self) -> Self:
        return self.model_copy(update={"sources": ["york", "leeds"], "most_splits": 2})


def run(study: Study, plan: Plan) -> None:
    if not any(
        one.version == peers.CATBOOST_VERSION for one in metadata.distributions(name="catboost")
    ):
        raise MissingExtraError("this study needs CatBoost: install crashsev's `peers` extra")
    jobs: dict[differences.Case, partial] = {}
    sides = {}
    for name, i, train, test in _splits(study, plan):
        settings, sides[name, i] = Variant(model="best").seeded(i), (train, test)
        held = stratified(train.y, train.groups, settings.split.validation_size, 0)[1]
        rows = _frame(train), train.is_ksi.astype(int), train.weight, held, _frame(test)
        jobs[name, "best", i] = partial(peers.by_best, train, test, settings)
        jobs[name, "catboost", i] = partial(peers.fit_catboost, *rows)
        jobs[name, "logistic", i] = partial(peers.by_logistic, train, test, settings)
    risks = study.runner.run("Countries", largest_first(jobs))
    outcomes = {case: _outcome(risks[case], *sides[case[0], case[2]]) for case in jobs}
    names = dict.fromkeys(name for name, _ in sides)
    pairs = [(name, "best", peer) for name in names for peer in _PEERS]
    tests = differences.test(outcomes, pairs, ["ksi_auc"])
    labels = {(n, model): (real.title(n), label) for n in names for model, label in _LABELS.items()}
    headline = differences.publish(study, outcomes, tests, ["ksi_auc"], labels)
    gaps = tests.groupby("baseline")["difference"]
    means = {peer: significance.corrected(own.to_numpy(), 0)._asdict() for peer, own in gaps}
    leads = pd.DataFrame(means).T.reset_index(names="peer")
    study.table("mean", "The mean lead over the sources", leads, signed(leads))
    aucs = {
        name: {model: {"ksi_auc": own["ksi_auc"]} for model, own in headline[name].items()}
        for name in names
    }
    headline = aucs | {"differences": headline["differences"], "mean": rounded(means)}
    study.finish("Across countries", f"{METHOD} {differences.METHOD}", headline)


def _splits(study: Study, plan: Plan) -> Iterator[tuple[str, int, Dataset, Dataset]]:
    for name in plan.sources:
        source = None if name in BUILT_IN else real.opened(name, study.mirror)
        data = source.data if source else replace(study.data(name), borrowed=None)
        splits = next(splits for most, splits in _SPLITS.items() if len(data) <= most)
        for i in range(1 if data.declaration.split_by == "date" else min(splits, plan.most_splits)):
            train, test = split(data, Variant().seeded(i, i).split)
            rows = source.without(screen(data[train])).data if source else data
            yield name, i, rows[train], rows[test]


def _frame(rows: Dataset) -> pd.DataFrame:
    inputs = rows.inputs.items()
    return pd.DataFrame(
        {n: v.codes.astype(int) if isinstance(v, Categories) else v for n, v in inputs}
    )


def _outcome(p_ksi: np.ndarray, train: Dataset, test: Dataset) -> Outcome:
    p, y = np.column_stack([1 - p_ksi, p_ksi]), test.is_ksi.astype(int)
    rows = replace(Predictions.on(test, {}), classes=["Other", "KSI"], first_ksi=1, y=y)
    return Outcome.of(rows, Run(p, decide(p)), len(train), test.declaration.split_by == "date")
