"""The schema of `studies` in params.yaml. Each plan gives its study's variants, before seeding,
and refuses any key that would have no effect on them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt

from crashsev.config import Seed, Settings
from crashsev.datasets.declaration import Declaration, builtin
from crashsev.params import Params, check_fit
from crashsev.studies.real import BUILT_IN
from crashsev.studies.variant import MainRun, Variant
from crashsev.support.errors import InputError, listed, nearest
from crashsev.support.schema import Name, Schema, dotted, overlay
from crashsev.training.checking import check_uses


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed that is listed twice would count one fit twice")
    return seeds


def _is_a_metric(name: str) -> str:
    from crashsev.evaluation.metrics import FULL

    if name not in FULL:
        raise ValueError(f"{name!r} should be {listed(FULL)}")
    return name


Seeds = Annotated[list[Seed], Field(min_length=2), AfterValidator(_distinct)]
Splits = Annotated[int, Field(ge=2)]
Changes = dict[str, Any]
# By data set and name.
Variants = dict[tuple[str, str], Variant]
Metric = Annotated[str, AfterValidator(_is_a_metric)]

_SEEDS = ("seed", "split.seed")
# Only the comparison can keep to the training rows: the others rebuild published test scores.
_PROTOCOL = (*_SEEDS, "split.score", "model")
_VALIDATING = {"score": "validation"}
_TEST_ROWS = ("run", "split.by", "split.test_size", "split.score")


def variant(params: Params, where: str, *layers: Changes) -> Variant:
    """The defaults and the user's methods, with each layer laid over the last."""
    content: Changes = {}
    for changes in layers:
        content = overlay(content, changes)
    made = Variant.parse(content | {"custom": params.custom}, f"studies.{where}")
    if len(made.run) > 1 or len(made.resamplers) > 1:
        raise InputError(f"studies.{where}: a variant has one data set and one resampler")
    declaration = params.declaration(made.dataset)
    check_fit(made, declaration, made.dataset)
    for name in made.inputs or ():
        if name not in declaration.inputs:
            advice = nearest(name, declaration.inputs)
            raise InputError(f"studies.{where}: {made.dataset} has no input {name!r}. {advice}")
    return made.model_copy(update={"resamplers": made.treatments(declaration.paper)})


def honour(where: str, changes: Changes, fits: Iterable[Variant], fixed: Sequence[str]) -> None:
    """Refuse a key that the study sets for itself, or that none of these fits reads."""
    fits = list(fits)
    for key in dotted(changes):
        if key in fixed or key.startswith("custom"):
            raise InputError(f"studies.{where}.{key} cannot be set here: the study sets it")
        if not any(fit.reads(key) for fit in fits):
            models = listed(dict.fromkeys(method.name for fit in fits for method in fit.used()))
            raise InputError(f"studies.{where}.{key} would have no effect on {models}")


def _check_not_overridden(where: str, common: Changes, variants: Iterable[Changes]) -> None:
    own = [dotted(changes) for changes in variants]
    for key in dotted(common):
        if all(key in keys for keys in own):
            raise InputError(f"studies.{where}.{key} would have no effect: every variant sets it")


def _listed(common: Changes, key: str, default: list[str], where: str) -> list[str]:
    names = common.get(key, default)
    if not (isinstance(names, list) and names):
        raise InputError(f"studies.{where}.common.{key} should be a list of names")
    return names


class DBSAdamStudy(Schema):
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
        _check_not_overridden("dbs_adam.common", self.common, self.variants.values())
        for name, changes in self.variants.items():
            honour(f"dbs_adam.variants.{name}", changes, [experiments[name]], fixed)
        for name, changes in self.optimizers.items():
            where = f"dbs_adam.optimizers.{name}"
            honour(where, changes, [compared[name]], (*fixed, *_SEEDS, *_TEST_ROWS))
        return [*fits, self.proposed(params, "common", {"optimizer": "adam"})]


class FairTrial(Schema):
    seeds: Seeds
    common: Changes

    def variants(self, params: Params, optimizers: Mapping[str, Changes]) -> Variants:
        # The loss would keep the first epoch or two, before optimisers have had time to differ.
        start = {"resamplers": ["paper"], "bilstm": {"monitor": "macro_f1"}}
        return {
            (dataset, name): variant(
                params, "fair_trial.common", start, self.common, changes, {"run": [dataset]}
            )
            for dataset in _listed(self.common, "run", ["addis"], "fair_trial")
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
        honour("fair_trial.common", self.common, fits, (*_PROTOCOL, "optimizer"))
        for fit in fits:
            _check_splits(fit, params, len(self.seeds), "fair_trial.seeds")
        return [*fits, fits[0].changed({"optimizer": "adam"}), *self.choices(params).values()]


class RUMCStudy(Schema):
    splits: Splits
    folds: Splits
    common: Changes
    search: dict[Literal["k", "trees", "attributes"], list[PositiveInt]]

    def variant(self, params: Params, model: str, resampler: str) -> Variant:
        own = {"model": model, "resamplers": [resampler]}
        return variant(params, "rumc.common", {"run": ["york"]}, self.common, own)

    def resamplers(self) -> list[str]:
        return _listed(self.common, "resamplers", ["none", "undersample"], "rumc")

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
        honour("rumc.common", asked, fits, _PROTOCOL)
        _check_splits(fits[0], params, self.splits, "rumc.splits")
        for setting in self.search:
            if not any(fit.reads(f"classical.{setting}") for fit in fits):
                raise InputError(
                    f"studies.rumc.search.{setting} would have no effect on its models"
                )
        return [*fits, self.variant(params, "random_forest", "paper")]


class Ladder(Schema):
    splits: Splits
    common: Changes

    def variants(self, params: Params) -> dict[str, Variant]:
        return {
            model: variant(params, "leak_ladder.common", self.common, {"model": model})
            for model in ("random_forest", "bilstm")
        }

    def fits(self, params: Params) -> list[Variant]:
        fits = list(self.variants(params).values())
        honour("leak_ladder.common", self.common, fits, _PROTOCOL)
        _check_splits(fits[0], params, self.splits, "leak_ladder.splits")
        return fits


class Leaderboard(Schema):
    splits: dict[Name, PositiveInt]
    common: Changes = {}
    sequence_units: list[PositiveInt]

    def variants(self, params: Params) -> Variants:
        return {
            (dataset, name): variant(
                params, "leaderboard.common", self.common, changes, {"run": [dataset]}
            )
            for dataset, splits in self.splits.items()
            for name, changes in _entries(params.declaration(dataset), splits).items()
        }

    def sequence_network(self, params: Params, dataset: str) -> Variant:
        own = {"run": [dataset], "resamplers": ["class_weight"]}
        units = {"bilstm": {"units": self.sequence_units}}
        return variant(params, "leaderboard.common", self.common, own, units)

    def fits(self, params: Params) -> list[Variant]:
        fits = list(self.variants(params).values())
        fixed = (*_PROTOCOL, "run", "resamplers", "inputs", "borrow")
        honour("leaderboard.common", self.common, fits, fixed)
        for fit in fits:
            where = f"leaderboard.splits.{fit.dataset}"
            _check_splits(fit, params, self.splits[fit.dataset], where)
        return [*fits, *(self.sequence_network(params, name) for name in self.splits)]


def _entries(declaration: Declaration, splits: int) -> dict[str, Changes]:
    """The leaderboard's models. All have the same inputs, unless they are `_unjoined`."""

    def calibrated(model: str, resampler: str = "none") -> Changes:
        best = {"candidates": [model], "resampler": resampler}
        return {"model": "best", "borrow": False, "best": best}

    entries: dict[str, Changes] = {"best": {"model": "best"}}
    if declaration.borrow:
        entries["best_local"] = {"model": "best", "borrow": False}
    if any(file.table == "vehicles" for file in declaration.files):
        inputs = [name for name in builtin("york").inputs if name in declaration.inputs]
        entries["best_unjoined"] = {"model": "best", "borrow": False, "inputs": inputs}
    papers, others = [declaration.paper_model], ["lightgbm"]
    if splits > 1 and not declaration.simulate:
        papers = ["random_tree", "knn", "logistic", "random_forest", "bilstm"]
        others = ["balanced_forest", "ordered_logit", "lightgbm"]
    for model in papers:
        resampler = (
            declaration.paper if model in ("bilstm", declaration.paper_model) else "undersample"
        )
        entries[model] = calibrated(model, resampler)
        entries[f"{model}_raw"] = {"model": model, "resamplers": [resampler]}
    return entries | {model: calibrated(model) for model in others}


class Comparison(Schema):
    run: list[Name] = Field(min_length=1)
    splits: PositiveInt = 10
    baseline: Name
    metrics: list[Metric] = Field(["ksi_auc", "balanced_accuracy", "macro_f1"], min_length=1)
    common: Changes = {}
    variants: dict[Name, Changes] = Field(min_length=2)

    def compared(self, params: Params) -> Variants:
        """While the main run scores validation rows, so does this study, within the same rows."""
        start = {"split": {"score": params.split.score}}
        return {
            (dataset, name): variant(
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

    def fits(self, params: Params) -> list[Variant]:
        if self.baseline not in self.variants:
            advice = nearest(self.baseline, self.variants)
            raise InputError(f"studies.comparison.baseline is not one of its variants. {advice}")
        compared = self.compared(params)
        honour("comparison.common", self.common, compared.values(), (*_SEEDS, "run"))
        _check_not_overridden("comparison.common", self.common, self.variants.values())
        borrows = any(params.declaration(dataset).borrow for dataset in self.run)
        if not borrows and any("borrow" in one for one in (self.common, *self.variants.values())):
            raise InputError("studies.comparison: borrow would have no effect on its data sets")
        for name, changes in self.variants.items():
            own = [compared[dataset, name] for dataset in self.run]
            honour(f"comparison.variants.{name}", changes, own, (*_SEEDS, *_TEST_ROWS))
        for fit in compared.values():
            _check_splits(fit, params, self.splits, "comparison.splits")
        return list(compared.values())


def _check_splits(fit: Variant, params: Params, splits: int, key: str) -> None:
    by_date = fit.split.by_date(params.declaration(fit.dataset))
    if by_date and splits > 1:
        raise InputError(
            f"studies.{key} asks for {splits} splits of {fit.dataset}, but there is only one by "
            "date. Set the study's common.split.by to crash, or ask for 1 if it allows that."
        )
    if splits == 1 and not by_date:
        raise InputError(f"studies.{key} should be 2 or more: an interval needs repeated splits")


class Studies(Schema):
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
