"""How far each of the main run's metrics moves when only the seed changes."""

from dataclasses import replace
from functools import partial

from crashsev.evaluation.metrics import HEADLINE
from crashsev.evaluation.significance import seed_margin
from crashsev.studies.borrowing import borrowed_model
from crashsev.studies.fits.blends import fit_main_run
from crashsev.studies.plans.studies import main_run
from crashsev.studies.study import Study, long, nested_means

METHOD = (
    "The change that 19 in 20 reseedings stay within, from {} seeds on the main run's test rows, "
    "with the default optimiser. `crashsev compare` reads these."
)


def run(study: Study) -> None:
    jobs = {}
    for name in study.params.run:
        run, data = main_run(study.params, name), replace(study.data(name), borrowed=None)
        borrowed = borrowed_model(study, run)
        for seed in range(study.plans.reseeds):
            jobs[name, seed] = partial(fit_main_run, data, run.seeded(seed), borrowed)
    scores = {
        (name, *key, seed): {metric: found[metric] for metric in HEADLINE}
        for (name, seed), runs in study.runner.run("Reseeding", jobs).items()
        for key, found in runs.items()
    }
    keys = ["dataset", "model", "resampler", "metric"]
    values = long(scores, [*keys[:3], "seed"]).groupby(keys, sort=False)["value"]
    margins = values.agg(lambda seeds: seed_margin(seeds.to_numpy())).reset_index()
    table = margins.pivot_table("value", keys[:3], "metric", sort=False).reset_index()
    study.table("margins", "Margins", table)
    study.finish("Seed margins", METHOD.format(study.plans.reseeds), nested_means(margins, keys))
