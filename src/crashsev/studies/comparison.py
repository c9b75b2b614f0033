"""Named variants against a baseline, over repeated grouped splits.

The leaderboard and the fair trial are such comparisons too.
"""

from collections.abc import Mapping
from functools import partial

from crashsev.reporting.tables import markdown
from crashsev.studies import differences
from crashsev.studies.borrowing import borrowed_model
from crashsev.studies.differences import Case
from crashsev.studies.fits.blends import fit_blend
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.variant import Variant
from crashsev.studies.study import Study
from crashsev.support.errors import InputError

_VALIDATING = (
    "**These scores are for tuning.** Every split lies within the main run's training rows, and "
    "its test rows were not used."
)


def run(study: Study) -> None:
    if (plan := study.plans.comparison) is None:
        raise InputError("params.yaml has no studies.comparison")
    variants = {
        (dataset + " (validation rows)" * (variant.split.score == "validation"), name): variant
        for (dataset, name), variant in plan.compared(study.params).items()
    }
    cases = {(*name, i): v.seeded(i, i) for name, v in variants.items() for i in range(plan.splits)}
    outcomes = fit(study, "The comparison", cases)
    pairs = [(dataset, name, plan.baseline) for dataset, name in variants if name != plan.baseline]
    tests = differences.test(outcomes, pairs, plan.metrics)
    headline = differences.publish(study, outcomes, tests, [*plan.metrics, "g_mean", "mcc"])
    method = differences.METHOD
    if any(variant.split.score == "validation" for variant in variants.values()):
        method, headline = f"{_VALIDATING} {method}", {"scored_on": "validation"} | headline
        print(_VALIDATING)
    study.finish(f"Against {plan.baseline}", method, headline)
    print(markdown(differences.readable(tests), padded=True))
    print(f"The tables and the figure are in {study.folder}")


def fit(study: Study, title: str, cases: Mapping[Case, Variant]) -> dict[Case, Outcome]:
    """Fit each case without leaks: a model as it comes, or `best`."""
    borrowed, jobs = {}, {}
    for case, variant in cases.items():
        if variant.model == "best":
            if case[:2] not in borrowed:
                borrowed[case[:2]] = borrowed_model(study, variant)
            jobs[case] = partial(fit_blend, *study.rows_for(variant), borrowed[case[:2]])
    # The largest first, so that no long fit is left to run alone.
    jobs = dict(sorted(jobs.items(), key=lambda item: -len(item[1].args[0])))
    outcomes = study.runner.run(f"{title}, blends", jobs)
    outcomes |= study.fit(title, {c: ("leak_free", v) for c, v in cases.items() if c not in jobs})
    return {case: outcomes[case] for case in cases}
