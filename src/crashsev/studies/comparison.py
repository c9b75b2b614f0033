"""Named variants against a baseline, over repeated grouped splits.

The leaderboard and the fair trial are such comparisons too.
"""

from collections.abc import Mapping
from functools import partial
from typing import Self

from pydantic import Field, PositiveInt

from crashsev.evaluation.comparison import SAME_RULE
from crashsev.evaluation.metrics import THRESHOLD_FREE
from crashsev.models.best import borrowable, fit_borrowed
from crashsev.models.ensemble import Members
from crashsev.preprocessing.splitting import train_test
from crashsev.reporting.tables import markdown
from crashsev.settings.params import Params
from crashsev.studies import differences
from crashsev.studies.differences import TESTED, Case
from crashsev.studies.fits.blends import fit_blend
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans import (
    SEEDS,
    TEST_ROWS,
    Changes,
    Metric,
    StudyPlan,
    Variants,
    check_not_overridden,
    check_splits,
    honour,
    make_variant,
)
from crashsev.studies.runner import largest_first
from crashsev.studies.study import Study
from crashsev.support.errors import InputError, nearest
from crashsev.support.validation import Name

_VALIDATING = (
    "**These scores are for tuning.** Every split lies within the main run's training rows, and "
    "its test rows were not used."
)


class Plan(StudyPlan):
    run: list[Name] = Field(min_length=1)
    splits: PositiveInt = 10
    baseline: Name
    metrics: list[Metric] = Field(TESTED, min_length=1)
    common: Changes = {}
    variants: dict[Name, Changes] = Field(min_length=2)

    def compared(self, params: Params) -> Variants:
        """While the main run scores validation rows, so does this study, within the same rows."""
        start = {"split": {"score": params.split.score}}
        return {
            (dataset, name): make_variant(
                params,
                f"comparison.variants.{name}",
                start,
                self.common,
                changes,
                {"run": [dataset]},
            )
            for dataset in self.run
            for name, changes in self.variants.items()
        }

    def check(self, params: Params) -> None:
        if self.baseline not in self.variants:
            advice = nearest(self.baseline, self.variants)
            raise InputError(f"studies.comparison.baseline is not one of its variants. {advice}")
        compared = self.compared(params)
        honour("comparison.common", self.common, compared.values(), (*SEEDS, "run"))
        check_not_overridden("comparison.common", self.common, self.variants.values())
        borrows = any(params.declaration(dataset).borrow for dataset in self.run)
        if not borrows and any("borrow" in one for one in (self.common, *self.variants.values())):
            raise InputError("studies.comparison: borrow would have no effect on its data sets")
        for name, changes in self.variants.items():
            own = [compared[dataset, name] for dataset in self.run]
            honour(f"comparison.variants.{name}", changes, own, (*SEEDS, *TEST_ROWS))
        for fit in compared.values():
            check_splits(fit, params, self.splits, "comparison.splits")

    def sample(self) -> Self:
        return self.model_copy(update={"splits": min(self.splits, 2)})


def run(study: Study, plan: Plan) -> None:
    variants = {
        (dataset + " (validation rows)" * (variant.split.score == "validation"), name): variant
        for (dataset, name), variant in plan.compared(study.params).items()
    }
    cases = {(*name, i): v.seeded(i, i) for name, v in variants.items() for i in range(plan.splits)}
    outcomes = {
        case: one.balanced or one for case, one in fit(study, "The comparison", cases).items()
    }
    pairs = [(dataset, name, plan.baseline) for dataset, name in variants if name != plan.baseline]
    tested = sorted(plan.metrics, key=lambda metric: metric not in THRESHOLD_FREE)
    tests, labels = differences.test(outcomes, pairs, tested), differences.labels(study, cases)
    headline = differences.publish(study, outcomes, tests, [*tested, "g_mean", "mcc"], labels)
    method = f"{differences.METHOD} {SAME_RULE}"
    study.conclusion = f"{markdown(differences.readable(tests), padded=True)}\n{SAME_RULE}"
    if any(variant.split.score == "validation" for variant in variants.values()):
        method, headline = f"{_VALIDATING} {method}", {"scored_on": "validation"} | headline
        study.conclusion = f"{_VALIDATING}\n\n{study.conclusion}"
    study.finish(f"Against {plan.baseline}", method, headline)


def fit(study: Study, title: str, cases: Mapping[Case, Variant]) -> dict[Case, Outcome]:
    """Fit each case without leaks: a model as it comes, or `best`."""
    borrowed, jobs = {}, {}
    for case, variant in cases.items():
        if variant.model == "best":
            if case[:2] not in borrowed:
                borrowed[case[:2]] = borrowed_model(study, variant)
            jobs[case] = partial(fit_blend, *study.rows_for(variant), borrowed[case[:2]])
    outcomes = study.runner.run(f"{title}, blends", largest_first(jobs))
    outcomes |= study.fit(title, {c: ("leak_free", v) for c, v in cases.items() if c not in jobs})
    return {case: outcomes[case] for case in cases}


def borrowed_model(study: Study, variant: Variant) -> Members | None:
    """One serves every split by crash, as it never sees a local row."""
    if not (variant.borrow and study.data(variant.dataset).borrowed):
        return None
    data, variant = study.rows_for(variant, borrowing=True)
    rows = borrowable(train_test(data, variant.split)[0], variant)
    # Only these settings bear on it, so all variants that share them share the fit.
    settings = Variant(model="lightgbm", seed=variant.seed, select=variant.select)
    job = partial(fit_borrowed, rows, settings)
    return study.runner.run(f"{variant.dataset}'s borrowed model", {0: job})[0]
