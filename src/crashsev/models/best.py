"""`best` on a declared data set, with the model of any rows that the data set borrows."""

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.models.ensemble import Ensemble, Members
from crashsev.models.fitting import fit
from crashsev.models.predictions import Run, RunName
from crashsev.models.stacking import MAX_CELLS, stack
from crashsev.preprocessing.encoding import Encoding
from crashsev.preprocessing.prepared import prepare
from crashsev.preprocessing.splitting import at_most, stratified
from crashsev.settings.sections import Settings
from crashsev.support.errors import noting_warnings

_BORROWED_VALIDATION = 0.08


def fit_best(train: Dataset, settings: Settings, borrowed: Members | None = None) -> Ensemble:
    *candidates, resampler = settings.blended()
    return stack(train, candidates, resampler, train.declaration.costs, settings, borrowed)


def run_best(
    train: Dataset, test: Dataset, settings: Settings, borrowed: Members | None
) -> tuple[Ensemble, dict[RunName, Run]]:
    """Fit it, and predict the test rows under each of its rules."""
    with noting_warnings() as warned:
        best = fit_best(train, settings, borrowed)
    p = best.predict_proba(test.inputs)
    by_rule = {str(rule): best.decide(p, rule) for rule in best.rules}
    about = {"members": best.members, "rule": best.rule, "warnings": warned}
    run = Run(p, best.decide(p), by_rule, about, balanced=by_rule["balanced_accuracy"])
    return best, {("best", settings.best.resampler): run}


def borrowable(train: Dataset, settings: Settings) -> Dataset | None:
    """The borrowed rows. Under a split by date, only those no later than the training rows."""
    rows = train.borrowed
    if rows is None or not settings.split.by_date(train.declaration):
        return rows
    assert rows.date is not None and train.date is not None
    earlier = rows[rows.date <= np.nanmax(train.date)]
    return earlier if len(np.unique(earlier.y)) == train.n_classes else None


def fit_borrowed(rows: Dataset | None, settings: Settings) -> Members | None:
    """The model of the borrowed rows, which joins `best`'s candidates ready trained."""
    if rows is None:
        return None
    rows = at_most(rows, MAX_CELLS // Encoding.fit(rows.inputs).width, settings.seed)
    rows = rows.without_rare_levels()
    kept, held = stratified(rows.y, rows.groups, _BORROWED_VALIDATION, settings.seed)
    model, resampler = settings.for_borrowing()
    prepared = prepare(rows[kept], rows[held], settings, resampler)
    estimator = fit(model, prepared, resampler, settings.seed)
    return Members(prepared.encoding, {"borrowed": estimator}, rows.n_classes)
