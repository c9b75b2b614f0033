"""The comparison of DBS-Adam with the other optimisers, on targets that hold some signal."""

from collections.abc import Mapping
from typing import Any, Self

from crashsev.settings.params import Params
from crashsev.studies import comparison, differences, matched_rates
from crashsev.studies.aggregates import long, nested_means
from crashsev.studies.differences import TESTED
from crashsev.studies.plans import (
    PROTOCOL,
    Changes,
    Seeds,
    StudyPlan,
    Variants,
    briefly,
    check_splits,
    honour,
    make_variant,
    names_in,
)
from crashsev.studies.study import Study

METHOD = "Each seed has its own split. A matched Adam runs at the mean rate of that DBS-Adam fit."
_DEFAULT = "vote_macro_f1"


class Plan(StudyPlan):
    seeds: Seeds
    common: Changes

    def variants(self, params: Params, optimizers: Mapping[str, Changes] | None = None) -> Variants:
        """By default, for the optimisers of the study `dbs_adam`."""
        optimizers = optimizers or (params.studies or {})["dbs_adam"]["optimizers"]
        # The loss would keep the first epoch or two, before optimisers have had time to differ.
        start = {"resamplers": ["paper"], "bilstm": {"monitor": "macro_f1"}}
        return {
            (dataset, name): make_variant(
                params, "fair_trial.common", start, self.common, changes, {"run": [dataset]}
            )
            for dataset in names_in(self.common, "run", ["addis"], "fair_trial")
            for name, changes in optimizers.items()
        }

    def choices(self, params: Params) -> Variants:
        """The paper's method under each ENN rule and monitor, to be scored on validation rows."""
        return {
            (dataset, f"{enn}_{monitor}"): start.changed(
                {
                    "resampling": {"enn": enn},
                    "bilstm": {"monitor": monitor},
                    "split": {"score": "validation"},
                }
            )
            for (dataset, _), start in self.variants(params, {"adam": {}}).items()
            if start.reads("resampling.enn")
            for enn in ("vote", "unanimous")
            for monitor in ("macro_f1", "loss")
        }

    def check(self, params: Params) -> None:
        fits = list(self.variants(params).values())
        honour("fair_trial.common", self.common, fits, (*PROTOCOL, "optimizer"))
        for fit in fits:
            check_splits(fit, params, len(self.seeds), "fair_trial.seeds")

    def sample(self) -> Self:
        names = names_in(self.common, "run", ["addis"], "fair_trial")
        run = ["york"] if "york" in names else names[:1]  # The quickest.
        return self.model_copy(
            update={"seeds": self.seeds[:2], "common": briefly(self.common) | {"run": run}}
        )


def run(study: Study, plan: Plan) -> None:
    variants = plan.variants(study.params)
    cases = {
        (dataset, name, seed): variant.seeded(seed, seed)
        for seed in plan.seeds
        for (dataset, name), variant in variants.items()
    }
    outcomes = comparison.fit(study, "Optimisers", cases)
    controls = matched_rates.matched_controls(cases, outcomes)
    outcomes |= comparison.fit(study, "Adam at matched rates", controls)
    outcomes = dict(sorted(outcomes.items(), key=lambda item: item[0][0]))
    tests = differences.test(outcomes, matched_rates.pairs(outcomes), TESTED)
    shown = [*TESTED, "log_loss", "best_epoch"]
    labels = differences.labels(study, cases | controls)
    headline = differences.publish(study, outcomes, tests, shown, labels)
    if choices := plan.choices(study.params):
        headline["choices"] = _choose(study, choices, plan.seeds)
    study.finish("A fair trial of DBS-Adam", f"{METHOD} {differences.METHOD}", headline)


def _choose(study: Study, variants: Variants, seeds: list[int]) -> dict[str, Any]:
    """The evidence for the default ENN rule and monitor, which no test row has a part in."""
    cases = {(*name, seed): v.seeded(seed, seed) for name, v in variants.items() for seed in seeds}
    outcomes = comparison.fit(study, "ENN rules and monitors", cases)
    pairs = [(dataset, name, _DEFAULT) for dataset, name in variants if name != _DEFAULT]
    tests = differences.test(outcomes, pairs, TESTED)
    title = "The ENN rule and the monitor, on validation rows"
    study.table("choices", title, tests, differences.readable(tests))
    scores = {
        case: {m: o.scores[m] for m in (*TESTED, "best_epoch")} for case, o in outcomes.items()
    }
    keys = ["dataset", "variant"]
    return nested_means(long(scores, [*keys, "seed"]), [*keys, "metric"])
