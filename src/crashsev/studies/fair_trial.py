"""DBS-Adam against the other optimisers on targets that hold some signal, without leaks."""

from crashsev.studies import optimizers
from crashsev.studies.fits.protocols import Protocol
from crashsev.studies.study import Study, long, nested_means, seeded, side_by_side, spread

METHOD = (
    "Means ± standard deviations over the seeds. Each seed has its own split by crash, which all "
    "optimisers share. Holm's correction is within each data set."
)
_TESTED = ["ksi_auc", "balanced_accuracy", "macro_f1"]


def run(study: Study) -> None:
    plan = study.plans.fair_trial
    protocol: Protocol = "leak_free"
    bases = {
        (name, seed): (protocol, seeded(plan.common, seed, seed).changed({"run": [name]}))
        for name in plan.common.run
        for seed in plan.seeds
    }
    outcomes = optimizers.compare(study, bases)
    keys = ["dataset", "optimizer"]
    shown = [*_TESTED, "log_loss", "best_epoch"]
    samples = long(
        {k: {m: o.scores[m] for m in shown} for k, o in outcomes.items()}, [*keys, "seed"]
    )
    table = spread(samples.sort_values("dataset", kind="stable"), [*keys, "metric"])
    study.table("scores", "Scores", table, side_by_side(table, keys, "metric"))
    tests = optimizers.tests(outcomes, _TESTED).rename(columns={"setting": "dataset"})
    study.table("tests", "Paired t-tests", tests)
    study.finish("A fair trial of DBS-Adam", METHOD, nested_means(samples, [*keys, "metric"]))
