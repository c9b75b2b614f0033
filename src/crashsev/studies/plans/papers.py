"""The plans of the studies that rebuild the papers."""

from collections.abc import Mapping
from typing import Literal

from pydantic import PositiveInt

from crashsev.settings.params import Params
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans.rules import (
    PROTOCOL,
    SEEDS,
    TEST_ROWS,
    Changes,
    Seeds,
    Splits,
    Variants,
    check_not_overridden,
    check_splits,
    honour,
    names_in,
    variant,
)
from crashsev.support.errors import InputError
from crashsev.support.validation import Name, StrictModel, dotted

_VALIDATING = {"score": "validation"}


class DBSAdamStudy(StrictModel):
    seeds: Seeds
    sweep_seeds: PositiveInt
    common: Changes = {}
    variants: dict[Name, Changes]
    optimizers: dict[Name, Changes]
    sweeps: dict[Literal["beta", "alpha", "dropout"], list[float]]

    def experiments(self, params: Params) -> dict[str, Variant]:
        return {
            name: variant(params, f"dbs_adam.variants.{name}", self.common, changes)
            for name, changes in self.variants.items()
        }

    def proposed(self, params: Params, where: str = "common", *layers: Changes) -> Variant:
        """Experiment 4, which the optimisers and the sweeps build on."""
        start = self.common, self.variants["experiment_4"]
        return variant(params, f"dbs_adam.{where}", *start, *layers)

    def compared(self, params: Params) -> dict[str, Variant]:
        return {n: self.proposed(params, f"optimizers.{n}", c) for n, c in self.optimizers.items()}

    def swept(self, params: Params) -> dict[str, Variant]:
        return {
            f"{name} {value:g}": self.proposed(params, "sweeps", {section: {name: value}})
            for name, values in self.sweeps.items()
            for section in ["bilstm" if name == "dropout" else "dbs_adam"]
            for value in values
        }

    def fits(self, params: Params) -> list[Variant]:
        if "experiment_4" not in self.variants or "dbs_adam" not in self.optimizers:
            raise InputError(
                "studies.dbs_adam builds on variant experiment_4 and optimizer dbs_adam"
            )
        if self.sweep_seeds > len(self.seeds):
            raise InputError("studies.dbs_adam.sweep_seeds is more than there are seeds")
        if self.sweeps.keys() - {"dropout"} and not self.proposed(params).reads("dbs_adam.beta"):
            raise InputError("studies.dbs_adam.sweeps needs experiment_4 to use DBS-Adam")
        experiments, compared = self.experiments(params), self.compared(params)
        fits = [*experiments.values(), *compared.values(), *self.swept(params).values()]
        fixed = ("seed", "split.score", "model")
        honour("dbs_adam.common", self.common, fits, fixed)
        check_not_overridden("dbs_adam.common", self.common, self.variants.values())
        for name, changes in self.variants.items():
            honour(f"dbs_adam.variants.{name}", changes, [experiments[name]], fixed)
        for name, changes in self.optimizers.items():
            where = f"dbs_adam.optimizers.{name}"
            honour(where, changes, [compared[name]], (*fixed, *SEEDS, *TEST_ROWS))
        return [*fits, self.proposed(params, "common", {"optimizer": "adam"})]


class FairTrial(StrictModel):
    seeds: Seeds
    common: Changes

    def variants(self, params: Params, optimizers: Mapping[str, Changes]) -> Variants:
        # The loss would keep the first epoch or two, before optimisers have had time to differ.
        start = {"resamplers": ["paper"], "bilstm": {"monitor": "macro_f1"}}
        return {
            (dataset, name): variant(
                params, "fair_trial.common", start, self.common, changes, {"run": [dataset]}
            )
            for dataset in names_in(self.common, "run", ["addis"], "fair_trial")
            for name, changes in optimizers.items()
        }

    def choices(self, params: Params) -> Variants:
        """The paper's method under each ENN rule and monitor, to be scored on validation rows."""
        return {
            (dataset, f"{enn}_{monitor}"): start.changed(
                {"resampling": {"enn": enn}, "bilstm": {"monitor": monitor}, "split": _VALIDATING}
            )
            for (dataset, _), start in self.variants(params, {"adam": {}}).items()
            if start.reads("resampling.enn")
            for enn in ("vote", "unanimous")
            for monitor in ("macro_f1", "loss")
        }

    def fits(self, params: Params, optimizers: Mapping[str, Changes]) -> list[Variant]:
        fits = list(self.variants(params, optimizers).values())
        honour("fair_trial.common", self.common, fits, (*PROTOCOL, "optimizer"))
        for fit in fits:
            check_splits(fit, params, len(self.seeds), "fair_trial.seeds")
        return [*fits, fits[0].changed({"optimizer": "adam"}), *self.choices(params).values()]


class RUMCStudy(StrictModel):
    splits: Splits
    folds: Splits
    common: Changes
    search: dict[Literal["k", "trees", "attributes"], list[PositiveInt]]

    def variant(self, params: Params, model: str, resampler: str) -> Variant:
        own = {"model": model, "resamplers": [resampler]}
        return variant(params, "rumc.common", {"run": ["york"]}, self.common, own)

    def resamplers(self) -> list[str]:
        return names_in(self.common, "resamplers", ["none", "undersample"], "rumc")

    def variants(self, params: Params) -> dict[tuple[str, str], Variant]:
        """By model and resampler."""
        models = self.variant(params, "knn", "none").classical.models
        made = (self.variant(params, model, name) for model in models for name in self.resamplers())
        return {(one.model, one.resampler.name): one for one in made}

    def searched(self, params: Params) -> dict[tuple[str, str, str], Variant]:
        """By model, resampler and setting. Each setting is tried on the models that read it."""
        return {
            (*name, f"{setting} {value}"): start.changed({"classical": {setting: value}})
            for setting, values in self.search.items()
            for name, start in self.variants(params).items()
            if start.reads(f"classical.{setting}")
            for value in values
        }

    def fits(self, params: Params) -> list[Variant]:
        fits = list(self.variants(params).values())
        asked = {k: v for k, v in dotted(self.common).items() if k != "classical.models"}
        honour("rumc.common", asked, fits, PROTOCOL)
        check_splits(fits[0], params, self.splits, "rumc.splits")
        for setting in self.search:
            if not any(fit.reads(f"classical.{setting}") for fit in fits):
                raise InputError(
                    f"studies.rumc.search.{setting} would have no effect on its models"
                )
        return [*fits, self.variant(params, "random_forest", "paper")]


class Ladder(StrictModel):
    splits: Splits
    common: Changes

    def variants(self, params: Params) -> dict[str, Variant]:
        return {
            model: variant(params, "leak_ladder.common", self.common, {"model": model})
            for model in ("random_forest", "bilstm")
        }

    def fits(self, params: Params) -> list[Variant]:
        fits = list(self.variants(params).values())
        honour("leak_ladder.common", self.common, fits, PROTOCOL)
        check_splits(fits[0], params, self.splits, "leak_ladder.splits")
        return fits
