"""One kind of fit in a study."""

from typing import Any, Self

from pydantic import Field, model_validator

from crashsev.settings.methods import Method
from crashsev.settings.sections import Settings
from crashsev.support.validation import Name, dotted

_OF_THE_SPLIT = ("split.by", "split.test_size", "split.seed", "split.score")
_ALWAYS_READ = ("run", "model", "inputs", "seed", "max_rows", "select.method", *_OF_THE_SPLIT)
_OF_BEST = ("best.candidates", "best.resampler", "best.folds", "best.rule", "best.recall_floor")


class Variant(Settings):
    """A model on a data set, with the settings of a run.

    It starts from their defaults, not from the main run's. `model` may be `best`, and `inputs`
    limits the data set to some of its own. `label` is its name in a table.
    """

    run: list[Name] = Field(default=["addis_casualty"], min_length=1)
    model: str = "bilstm"
    resamplers: list[str] = Field(default=["none"], min_length=1)
    inputs: list[str] | None = Field(default=None, min_length=1)
    borrow: bool = True
    label: str | None = None

    @property
    def dataset(self) -> str:
        return self.run[0]

    @property
    def estimator(self) -> Method:
        return self.method(self.model, "model")

    @property
    def resampler(self) -> Method:
        return self.method(self.resamplers[0], "resampler")

    def describe(self) -> str:
        """Its `label`, or else the labels of its methods."""
        if self.label:
            return self.label
        if self.model == "best":
            *candidates, resampler = self.blended()
            names = [
                f"{candidates[0].label}, calibrated" if len(candidates) == 1 else "Calibrated blend"
            ]
        else:
            model, resampler = self.estimator, self.resampler
            names = [model.label]
            if model.can("network"):
                loss = model.params["loss"]
                names += [model.params["optimizer"].label, *[loss.label] * (loss.name != "focal")]
        return ", ".join([*names, *[resampler.label] * (resampler.name != "none")])

    def seeded(self, seed: int, split_seed: int | None = None) -> Self:
        split = {} if split_seed is None else {"seed": split_seed}
        return self.changed({"seed": seed, "split": split})

    def used(self) -> list[Method]:
        if self.model == "best":
            return [*self.blended(), *self.for_borrowing()]
        return [self.estimator, self.resampler]

    def may_stop_early(self) -> bool:
        """On validation rows, that is. `best` has its folds for that."""
        if self.model == "best":
            return False
        return self.estimator.can("tunes") or self.estimator.can("users_own")

    def read_keys(self) -> set[str]:
        """The dotted keys that have any bearing on the fit."""
        parts = [part for method in self.used() for part in method.with_parts()]
        keys = {*_ALWAYS_READ, *(at for part in parts for at in part.settings.values())}
        if self.select.method != "none":
            keys |= {"select.keep"}
        if self.split.score == "validation" or self.may_stop_early():
            keys |= {"split.validation_size"}
        if self.model != "best":
            return keys | {"resamplers"}
        if "optimizer" in keys:
            keys = keys - {"optimizer"} | {"best.optimizer"}
        return keys | {"borrow", *_OF_BEST}

    def reads(self, key: str) -> bool:
        return key in self.read_keys()

    def identity(self) -> dict[str, Any]:
        """The settings that bear on the fit."""
        settings, keys = dotted(self.model_dump(exclude={"custom"})), self.read_keys()
        return {key: value for key, value in settings.items() if key in keys}

    @model_validator(mode="after")
    def _model_is_known(self) -> Self:
        if self.model != "best":
            self.method(self.model, "model")
        return self


class MainRun(Variant):
    """Every model of the main run, as one fit."""

    def used(self) -> list[Method]:
        models = [self.method(name, "model") for name in (*self.classical.models, "bilstm")]
        resamplers = [self.method(name, "resampler") for name in self.resamplers]
        return [*models, *resamplers, *self.blended(), *self.for_borrowing()]

    def read_keys(self) -> set[str]:
        keys = super().read_keys() | {"classical.models", *_OF_BEST}
        has_network = any(method.can("network") for method in self.blended())
        return keys | {"best.optimizer"} if has_network else keys
