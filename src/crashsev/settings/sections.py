"""The settings of one run: each one's only definition, with its default and its range.

Estimators take their defaults from here, and check their arguments against these classes.
docs/params.md is made from the docstrings.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from crashsev.schema.declaration import Declaration
from crashsev.settings.methods import Kind, Method, built_in, choose
from crashsev.support.errors import nearest
from crashsev.support.validation import Name, Share, SplitBy, StrictModel

Rule = Literal["macro_f1", "balanced_accuracy", "least_cost", "recall_floor", "likeliest"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Fraction = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]

# The keys that name methods, with the kind that each names.
_NAMING: dict[str, Kind] = {
    "optimizer": "optimizer",
    "bilstm.network": "network",
    "bilstm.loss": "loss",
    "resamplers": "resampler",
    "classical.models": "model",
    "best.optimizer": "optimizer",
    "best.resampler": "resampler",
    "best.candidates": "model",
}
# The results have rows of these names, which are no methods.
_RESERVED = ("best", "borrowed", "majority")
# A user's network takes its shape from its own params.
_OF_THE_PAPERS_NETWORK = ("units", "dense", "merge", "dropout")


class Custom(StrictModel):
    """A user's method: a class, or a built-in `base`, with its arguments.

    An argument that is itself an estimator has the same form.
    """

    builder: str | type | None = Field(None, alias="class")
    base: str | None = None
    params: dict[str, Any] = {}
    label: str | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.builder is None) == (self.base is None):
            raise ValueError("give exactly one of class and base")
        if self.base is None:
            return self
        if self.base not in built_in():
            raise ValueError(f"{self.base!r} is not built in. {nearest(self.base, built_in())}")
        if self.params and built_in()[self.base].builder is None:
            raise ValueError(f"{self.base!r} takes no params")
        return self

    def record(self, name: str) -> Method:
        def with_records(value: Any, where: str) -> Any:
            if isinstance(value, list):
                return [with_records(item, f"{where}.{i}") for i, item in enumerate(value)]
            if isinstance(value, dict) and "class" in value:
                return Custom.parse(value, f"custom.{where}").record(where)
            return value

        own = Method(builder=self.builder, abilities=["users_own"])
        start = built_in()[self.base] if self.base else own
        named = start.model_copy(update={"name": name, "label": self.label or name})
        return named.with_params(
            {k: with_records(v, f"{name}.{k}") for k, v in self.params.items()}
        )


class Split(StrictModel):
    by: SplitBy | None = None
    """`crash` splits at random and keeps each crash whole. `date` tests on the later years, or on
    the later days of one year. Without it, the data set's own choice holds.
    """
    test_size: Share | None = None
    """The share of the rows to test on. Without it, the data set's own share holds."""
    validation_size: Share = 0.15
    """The share of the training rows that a model stops early on."""
    seed: Seed = 0
    """Seeds the choice of test rows."""
    score: Literal["test", "validation"] = "test"
    """Which rows to score. With `validation`, the test rows are put away, for tuning."""

    def by_date(self, declaration: Declaration) -> bool:
        return (self.by or declaration.split_by) == "date"


class Selection(StrictModel):
    method: Literal["none", "correlation", "forest", "anova"] = "none"
    """How to rank the inputs, on training rows. `none` keeps them all."""
    keep: PositiveInt = 10
    """How many of the best inputs to keep."""


class Resampling(StrictModel):
    neighbours: PositiveInt = 5
    """For SMOTE and ADASYN."""
    grow: Literal["all", "rarest"] = "all"
    """Whether they grow all the smaller classes, or only the rarest."""
    enn: Literal["vote", "unanimous"] = "vote"
    """ENN drops a row if its neighbours `vote` against it, or are not `unanimous` for it."""


class Classical(StrictModel):
    models: list[str] = Field(
        default=[
            "random_tree",
            "knn",
            "logistic",
            "random_forest",
            "balanced_forest",
            "ordered_logit",
            "lightgbm",
        ]
    )
    """The models that run beside `best`."""
    k: PositiveInt = 1
    """The neighbours of `knn`."""
    trees: PositiveInt = 100
    """In each forest."""
    attributes: PositiveInt | None = None
    """The columns that a tree draws at each split. Without it, 5 in every 17, as in the York paper.
    """


class BiLSTM(StrictModel):
    network: str = "paper"
    """`paper` for the BiLSTM, or the name of your own network under `custom`."""
    units: list[PositiveInt] = Field(default=[256, 128], min_length=1)
    """The size of each LSTM layer."""
    dense: Annotated[int, Field(ge=0)] = 64
    """The size of the ReLU layer, or 0 for none."""
    merge: Literal["sum", "concat", "forward"] = "sum"
    """How the two directions meet. `forward` is a one-way LSTM."""
    dropout: BelowOne = 0.4
    """After each layer."""
    standardise: bool = True
    """Whether to z-score every column on the training rows."""
    loss: str = "focal"
    """`focal`, `weighted`, `cross_entropy`, or the name of your own."""
    focal_gamma: NonNegativeFloat = 2.0
    """The focal loss's exponent. At 0 it is cross-entropy."""
    focal_alpha: PositiveFloat = 0.25
    """The focal loss's weight."""
    lr: PositiveFloat = 1e-3
    """The learning rate."""
    batch_size: PositiveInt = 32
    """Rows in each step."""
    max_epochs: PositiveInt = 30
    """The most passes over the training rows."""
    patience: PositiveInt | None = 6
    """Training stops after this many epochs with no gain. Without it, every epoch runs."""
    monitor: Literal["auto", "macro_f1", "loss"] = "auto"
    """What early stopping watches. `auto` is macro-F1 after oversampling, and otherwise the
    training loss on validation rows. `loss` weights the classes equally.
    """


class DBSAdam(StrictModel):
    form: Literal["equations", "algorithm"] = "equations"
    """Whether to follow the paper's equations or its Algorithm 1, which differ."""
    alpha: Fraction = 0.5
    """The gradient's share of a batch's difficulty. The loss has the rest."""
    beta: BelowOne = 0.9
    """The decay of their running mean and spread."""
    d_min: NonNegativeFloat = 0.1
    """The least difficulty. Each step's learning rate is `lr` times the difficulty."""
    d_max: PositiveFloat = 1.0
    """The most difficulty."""
    z_max: PositiveFloat = 5.0
    """Under `equations`, z-scores from minus this to plus this map to 0 to 1."""

    @model_validator(mode="after")
    def _bounds_are_ordered(self) -> Self:
        if self.d_min > self.d_max:
            raise ValueError(f"d_min is {self.d_min:g}, which is above d_max")
        return self


class Best(StrictModel):
    candidates: list[str] = Field(default=["ridge", "lightgbm", "ksi_boost"], min_length=1)
    """The models that `best` blends."""
    optimizer: str = "adam"
    """That of a network among them."""
    resampler: str = "none"
    """How their training rows are resampled."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """For the held-out predictions that weigh and calibrate them."""
    rule: Rule = "macro_f1"
    """How probabilities become a class."""
    recall_floor: Share = 0.95
    """The share of the KSI that the rule `recall_floor` has to find."""


class Settings(StrictModel):
    seed: Seed = 0
    """Seeds resampling, folds and models. It leaves the test rows as they are."""
    optimizer: str = "adam"
    """The BiLSTM's: `adam`, `dbs_adam`, `amsgrad`, `adamw`, `adabound`, `sgd`, or your own."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """The BiLSTM's. `auto` uses a GPU if there is one."""
    resamplers: list[str] = Field(default=["none", "paper"], min_length=1)
    """Each model beside `best` runs once with each. `paper` is the data set's declared `resampler`,
    or else undersampling for two classes and SMOTE-ENN for more.
    """
    max_rows: Annotated[int, Field(ge=100)] = 200_000
    """The models beside `best`, and its folds, train on at most this many rows, sampled as whole
    crashes. It bounds the neighbour searches, which are quadratic at worst.
    """
    split: Split = Split()
    select: Selection = Selection()
    resampling: Resampling = Resampling()
    classical: Classical = Classical()
    bilstm: BiLSTM = BiLSTM()
    dbs_adam: DBSAdam = DBSAdam()
    best: Best = Best()
    custom: dict[Name, Custom] = {}
    """Your own models, resamplers, networks, optimisers and losses, by name."""

    def value(self, key: str) -> Any:
        """The setting with this dotted key."""
        return attrgetter(key)(self)

    def methods(self, kind: Kind) -> dict[str, Method]:
        """By name, those that may be of this kind. A user's class shows its kind once imported."""
        own = (custom.record(name) for name, custom in self.custom.items())
        return built_in(kind) | {m.name: m for m in own if m.kind in (kind, None)}

    def method(self, name: str, kind: Kind, key: str | None = None) -> Method:
        """The named record, with the values of the settings that it reads among its params."""
        record = choose(name, self.methods(kind), key or kind)
        section = dict(self.value(record.section)) if record.section else {}
        keys = {arg: f"{record.section}.{arg}" for arg in section if arg not in record.params}
        keys |= record.settings
        params = record.params | {arg: self.value(at) for arg, at in keys.items()}
        if record.can("network"):
            for part in ("network", "optimizer", "loss"):
                where = keys.get(part, f"custom.{name}.params.{part}")
                params[part] = self.method(params[part], part, where)
            if params["network"].builder:
                keys = {arg: at for arg, at in keys.items() if arg not in _OF_THE_PAPERS_NETWORK}
                label = record.label if name in self.custom else params["network"].label
                record = record.model_copy(update={"label": label})
        return record.model_copy(update={"kind": kind, "params": params, "settings": keys})

    def candidate(self, name: str) -> Method:
        """A model as `best` trains it: with its own optimiser, so that a trial leaves it alone."""
        return self.model_copy(update={"optimizer": self.best.optimizer}).method(name, "model")

    def blended(self) -> list[Method]:
        """The methods behind `best`."""
        resampler = self.method(self.best.resampler, "resampler")
        return [*map(self.candidate, self.best.candidates), resampler]

    def for_borrowing(self) -> tuple[Method, Method]:
        """The model and the resampler of the rows that a data set borrows."""
        return self.method("lightgbm", "model"), self.method("none", "resampler")

    def treatments(self, paper: str) -> list[str]:
        """The resamplers to run, once each, with `paper` standing for the data set's own."""
        return list(dict.fromkeys(paper if name == "paper" else name for name in self.resamplers))

    def labels(self) -> dict[str, str]:
        """Each method's name in a report."""
        own = {name: custom.record(name) for name, custom in self.custom.items()}
        return {name: method.label for name, method in (built_in() | own).items()}

    def named(self) -> Iterator[Method]:
        """Every method that a key names."""
        for key, kind in _NAMING.items():
            names = self.value(key)
            for name in names if isinstance(names, list) else [names]:
                if (key, name) != ("resamplers", "paper"):
                    yield self.method(name, kind, key)

    @model_validator(mode="after")
    def _methods_are_known(self) -> Self:
        for name in self.custom:
            if name in built_in() or name in _RESERVED:
                raise ValueError(f"custom.{name} has a built-in's name, so give it another")
        list(self.named())
        for name in self.classical.models:
            if self.method(name, "model").can("network"):
                raise ValueError(
                    f"classical.models cannot hold {name!r}, as a network has a stage of its own. "
                    "Set that network under bilstm, or try several in studies.comparison"
                )
        if self.method(self.best.resampler, "resampler").can("moves_thresholds"):
            raise ValueError(
                f"best.resampler cannot be {self.best.resampler!r}: `best` sets its thresholds by "
                "its rule. For the same effect, set best.rule to balanced_accuracy"
            )
        return self
