"""Every study's plan together."""

from collections.abc import Sequence
from typing import Self

from crashsev.pipeline.checking import check_uses
from crashsev.settings.params import Params
from crashsev.settings.sections import Settings
from crashsev.studies.fits.variant import MainRun, Variant
from crashsev.studies.plans.comparisons import Comparison, Leaderboard
from crashsev.studies.plans.papers import DBSAdamStudy, FairTrial, Ladder, RUMCStudy
from crashsev.studies.plans.rules import Splits
from crashsev.studies.real import BUILT_IN
from crashsev.support.errors import InputError
from crashsev.support.validation import StrictModel


class Studies(StrictModel):
    cluster: str | None = None
    dbs_adam: DBSAdamStudy
    fair_trial: FairTrial
    rumc: RUMCStudy
    leak_ladder: Ladder
    leaderboard: Leaderboard
    comparison: Comparison | None = None
    reseeds: Splits

    @classmethod
    def of(cls, params: Params) -> Self:
        """The studies of params.yaml, once every one of them is known to be able to run."""
        if params.studies is None:
            raise InputError("params.yaml has no studies")
        studies = cls.parse(params.studies, "params.yaml", within="studies")
        for fit in (fit for fits in studies.fits(params).values() for fit in fits):
            if not isinstance(fit, MainRun):  # That has been checked as the main run.
                check_uses(fit.used(), fit)
        return studies

    def fits(self, params: Params) -> dict[str, Sequence[Variant]]:
        """By study, a variant for each kind of fit that it makes."""
        return {
            "dbs_adam": self.dbs_adam.fits(params),
            "fair_trial": self.fair_trial.fits(params, self.dbs_adam.optimizers),
            "rumc": self.rumc.fits(params),
            "leak_ladder": self.leak_ladder.fits(params),
            "leaderboard": self.leaderboard.fits(params),
            "comparison": self.comparison.fits(params) if self.comparison else [],
            "seed_margins": [main_run(params, name) for name in params.run],
            "sites": [Variant(model="ordered_logit", run=[name]) for name in ("york", "gb_linked")],
            "trust": [Variant(model="best", run=["simulated"])],
            "countries": [Variant(model="best", run=[name]) for name in BUILT_IN],
        }


def main_run(params: Params, dataset: str) -> MainRun:
    """With the default optimiser, so that a trial of another leaves the seed margins alone."""
    own = {
        "run": [dataset],
        "optimizer": Settings().optimizer,
        "resamplers": params.treatments(params.declaration(dataset).paper),
    }
    return MainRun.model_validate(dict(params.settings) | own)
