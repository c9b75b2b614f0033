"""How far each of the main run's metrics moves when only the seed changes."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import pandas as pd

from crashsev.evaluation.comparison import measure_margins
from crashsev.evaluation.metrics import HEADLINE
from crashsev.settings.params import Params
from crashsev.settings.sections import Settings
from crashsev.studies.comparison import borrowed_model
from crashsev.studies.fits.blends import fit_main_run
from crashsev.studies.fits.variant import MainRun
from crashsev.studies.plans import Splits, StudyPlan
from crashsev.studies.study import Study

METHOD = (
    "The change that 19 in 20 reseedings stay within, from {} seeds on the main run's test rows. A "
    "margin of 1 is a metric's whole range: precision jumps that far in a model that flags almost "
    "no crash. `crashsev compare` uses a margin only for the very model that it was measured on."
)


class Plan(StudyPlan):
    reseeds: Splits
    last_data_set_only: bool = False

    def sample(self) -> Self:
        return self.model_copy(update={"reseeds": 2, "last_data_set_only": True})


def run(study: Study, plan: Plan) -> None:
    params, jobs = study.params, {}
    names = params.run[-1:] if plan.last_data_set_only else params.run
    seeds = range(params.seed, params.seed + plan.reseeds)
    for name in names:
        main, data = _main_run(params, name), replace(study.data(name), borrowed=None)
        for seed in seeds:
            borrowed = borrowed_model(study, main.seeded(seed))
            jobs[name, seed] = partial(fit_main_run, data, main.seeded(seed), borrowed)
    scores, rows = study.runner.run("Reseeding", jobs), []
    margins: dict[str, Any] = {name: {} for name in names}
    for name in names:
        for model, resampler in scores[name, params.seed]:
            own = measure_margins([scores[name, seed][model, resampler] for seed in seeds])
            margins[name].setdefault(model, {})[resampler] = own
            about = {"dataset": name, "model": model, "resampler": resampler}
            rows.append(about | {metric: own[metric] for metric in HEADLINE})
    study.table("margins", "Margins", pd.DataFrame(rows))
    study.finish("Seed margins", METHOD.format(plan.reseeds), margins)


def _main_run(params: Params, dataset: str) -> MainRun:
    settings = {key: getattr(params, key) for key in Settings.model_fields}
    resamplers = params.treatments(params.declaration(dataset).paper)
    return MainRun.model_validate(settings | {"run": [dataset], "resamplers": resamplers})
