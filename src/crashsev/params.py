"""The schema of params.yaml: one run's settings, the data sets, and the studies' variants."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from crashsev.config import ModelName, Seed, Settings
from crashsev.datasets.declaration import Declaration, builtin, builtin_names
from crashsev.datasets.sources import DEFAULT_MIRROR
from crashsev.support.errors import InputError, nearest
from crashsev.support.files import read_yaml
from crashsev.support.schema import Schema

Name = Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]
Seeds = Annotated[list[Seed], Field(min_length=2)]
Splits = Annotated[int, Field(ge=2)]
Changes = dict[str, Any]


class Variant(Settings):
    """A run inside a study. It starts from the defaults, not from the main run's settings."""

    run: list[Name] = Field(default=["addis_casualty"], min_length=1)
    model: ModelName = "bilstm"


class DBSAdamStudy(Schema):
    seeds: Seeds
    sweep_seeds: PositiveInt
    common: Changes = {}
    variants: dict[Name, Changes]
    optimizers: dict[Name, Changes]
    sweeps: dict[Literal["beta", "alpha", "dropout"], list[float]]

    def variant(self, *layers: Changes) -> Variant:
        variant = Variant().changed(self.common, "common")
        for changes in layers:
            variant = variant.changed(changes, "a variant")
        return variant

    @staticmethod
    def swept(name: str, value: float) -> Changes:
        return {"bilstm" if name == "dropout" else "dbs_adam": {name: value}}

    @model_validator(mode="after")
    def _variants_are_valid(self) -> Self:
        if "experiment_4" not in self.variants or "dbs_adam" not in self.optimizers:
            raise ValueError("the study builds on variant experiment_4 and optimizer dbs_adam")
        swept = [
            self.swept(name, value) for name, values in self.sweeps.items() for value in values
        ]
        for changes in (*self.variants.values(), *self.optimizers.values(), *swept):
            self.variant(changes)
        return self


class FairTrial(Schema):
    seeds: Seeds
    common: Variant


class RUMCStudy(Schema):
    splits: Splits
    folds: Splits
    common: Variant
    search: dict[Literal["k", "trees", "attributes"], list[PositiveInt]]


class Ladder(Schema):
    splits: Splits
    common: Variant


class Leaderboard(Schema):
    splits: dict[Name, PositiveInt]
    common: Settings = Settings()
    sequence_units: list[PositiveInt]


class Studies(Schema):
    cluster: str | None = None
    dbs_adam: DBSAdamStudy
    fair_trial: FairTrial
    rumc: RUMCStudy
    leak_ladder: Ladder
    leaderboard: Leaderboard
    reseeds: Splits

    @property
    def datasets(self) -> set[str]:
        variants = [self.fair_trial.common, self.rumc.common, self.leak_ladder.common]
        variants += map(self.dbs_adam.variant, self.dbs_adam.variants.values())
        return {name for variant in variants for name in variant.run} | set(self.leaderboard.splits)


class Params(Settings):
    mirror: str = DEFAULT_MIRROR
    run: list[Name] = Field(min_length=1)
    datasets: dict[Name, Declaration]
    studies: Studies | None = None

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})

    def declaration(self, name: str) -> Declaration:
        return self.datasets[name] if name in self.datasets else builtin(name)

    @model_validator(mode="after")
    def _datasets_suit_the_run(self) -> Self:
        studied = self.studies.datasets - set(builtin_names()) if self.studies else set()
        for name in (*self.run, *sorted(studied)):
            if name not in self.datasets:
                raise ValueError(f"{name!r} is not under datasets. {nearest(name, self.datasets)}")
        for name in self.run:
            check_fit(self, self.datasets[name], name)
        return self


def check_fit(settings: Settings, declaration: Declaration, name: str) -> None:
    """Refuse settings that this data set cannot meet."""
    if settings.best.rule == "least_cost" and not declaration.costs:
        raise InputError(f"the rule least_cost needs costs in the declaration of {name}")
    if (settings.split.by or declaration.split_by) == "date" and not declaration.date:
        raise InputError(f"{name} has no dates to split by")


def read_params(path: Path = Path("params.yaml")) -> Params:
    try:
        return Params.parse(read_yaml(path), path.name)
    except InputError as error:
        if "DVC_ROOT" not in os.environ:
            raise
        advice = f"`dvc exp run -S` leaves its value in {path.name}, so correct it there."
        raise InputError(f"{str(error).rstrip('.')}. {advice}") from None
