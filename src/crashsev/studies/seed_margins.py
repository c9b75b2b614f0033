"""How far each of the main run's metrics moves when only the seed changes."""

from functools import partial

from crashsev.config import Settings
from crashsev.evaluation.metrics import HEADLINE
from crashsev.evaluation.significance import seed_margin
from crashsev.studies.fits.ranking import main_run
from crashsev.studies.study import Study, long, nested_means, seeded

METHOD = (
    "The change that 19 in 20 reseedings stay within, from {} seeds on the main run's test rows, "
    "with the default optimiser. `crashsev compare` reads these."
)


def run(study: Study) -> None:
    settings = study.params.settings.changed({"optimizer": Settings().optimizer})
    lenders = {name: study.lender(name, settings) for name in study.params.run}
    jobs = {
        (name, seed): partial(main_run, study.data(name), seeded(settings, seed), lender)
        for name, lender in lenders.items()
        for seed in range(study.plans.reseeds)
    }
    scores = {
        (name, *run, seed): {metric: found[metric] for metric in HEADLINE}
        for (name, seed), runs in study.runner.run("Reseeding", jobs).items()
        for run, found in runs.items()
    }
    keys = ["dataset", "model", "resampler", "metric"]
    values = long(scores, [*keys[:3], "seed"]).groupby(keys, sort=False)["value"]
    margins = values.agg(lambda seeds: seed_margin(seeds.to_numpy())).reset_index()
    table = margins.pivot_table("value", keys[:3], "metric", sort=False).reset_index()
    study.table("margins", "Margins", table)
    study.finish("Seed margins", METHOD.format(study.plans.reseeds), nested_means(margins, keys))
