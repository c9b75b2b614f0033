"""The comparison of DBS-Adam with the other optimisers, on targets that hold some signal."""

from typing import Any

from crashsev.studies import comparison, differences, optimizers
from crashsev.studies.plans.rules import Variants
from crashsev.studies.study import Study, long, nested_means

METHOD = "Each seed has its own split. A matched Adam runs at the mean rate of that DBS-Adam fit."
_TESTED = ["ksi_auc", "balanced_accuracy", "macro_f1"]
_DEFAULT = "vote_macro_f1"


def run(study: Study) -> None:
    plan = study.plans.fair_trial
    variants = plan.variants(study.params, study.plans.dbs_adam.optimizers)
    cases = {
        (dataset, name, seed): variant.seeded(seed, seed)
        for seed in plan.seeds
        for (dataset, name), variant in variants.items()
    }
    outcomes = comparison.fit(study, "Optimisers", cases)
    controls = optimizers.matched_controls(cases, outcomes)
    outcomes |= comparison.fit(study, "Adam at matched rates", controls)
    outcomes = dict(sorted(outcomes.items(), key=lambda item: item[0][0]))
    tests = differences.test(outcomes, optimizers.pairs(outcomes), _TESTED)
    headline = differences.publish(study, outcomes, tests, [*_TESTED, "log_loss", "best_epoch"])
    if choices := plan.choices(study.params):
        headline["choices"] = _choose(study, choices, plan.seeds)
    study.finish("A fair trial of DBS-Adam", f"{METHOD} {differences.METHOD}", headline)


def _choose(study: Study, variants: Variants, seeds: list[int]) -> dict[str, Any]:
    """The evidence for the default ENN rule and monitor, which no test row has a part in."""
    cases = {(*name, seed): v.seeded(seed, seed) for name, v in variants.items() for seed in seeds}
    outcomes = comparison.fit(study, "ENN rules and monitors", cases)
    pairs = [(dataset, name, _DEFAULT) for dataset, name in variants if name != _DEFAULT]
    tests = differences.test(outcomes, pairs, _TESTED)
    title = "The ENN rule and the monitor, on validation rows"
    study.table("choices", title, tests, differences.readable(tests))
    scores = {
        case: {m: o.scores[m] for m in (*_TESTED, "best_epoch")} for case, o in outcomes.items()
    }
    keys = ["dataset", "variant"]
    return nested_means(long(scores, [*keys, "seed"]), [*keys, "metric"])
