"""The settings of one run. docs/pipeline.md describes each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from crashsev.support.schema import Resampler, Schema, Share, SplitBy

ModelName = Literal[
    "random_tree",
    "knn",
    "logistic",
    "random_forest",
    "balanced_forest",
    "ordered_logit",
    "ridge",
    "lightgbm",
    "shallow_boost",
    "bilstm",
]
Optimizer = Literal["adam", "dbs_adam", "amsgrad", "adamw", "adabound", "sgd"]
Rule = Literal["macro_f1", "balanced_accuracy", "least_cost", "recall_floor", "likeliest"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Fraction = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]


class Split(Schema):
    by: SplitBy | None = None
    test_size: Share | None = None
    validation_size: Share = 0.15
    seed: Seed = 0


class Selection(Schema):
    method: Literal["none", "correlation", "forest", "anova"] = "none"
    keep: PositiveInt = 10


class Resampling(Schema):
    neighbours: PositiveInt = 5
    grow: Literal["all", "rarest"] = "all"


class Classical(Schema):
    models: list[ModelName] = Field(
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
    k: PositiveInt = 1
    trees: PositiveInt = 100
    attributes: PositiveInt | None = None

    @model_validator(mode="after")
    def _has_no_network(self) -> Self:
        if "bilstm" in self.models:
            raise ValueError("the BiLSTM has a stage of its own, so leave it out of models")
        return self


class BiLSTM(Schema):
    units: list[PositiveInt] = Field(default=[256, 128], min_length=1)
    dense: Annotated[int, Field(ge=0)] = 64
    merge: Literal["sum", "concat", "forward"] = "sum"
    dropout: BelowOne = 0.4
    standardise: bool = True
    loss: Literal["focal", "weighted", "cross_entropy"] = "focal"
    focal_gamma: NonNegativeFloat = 2.0
    focal_alpha: PositiveFloat = 0.25
    lr: PositiveFloat = 1e-3
    batch_size: PositiveInt = 32
    max_epochs: PositiveInt = 30
    patience: PositiveInt | None = 6


class DBSAdam(Schema):
    form: Literal["equations", "algorithm"] = "equations"
    alpha: Fraction = 0.5
    beta: BelowOne = 0.9
    d_min: NonNegativeFloat = 0.1
    d_max: PositiveFloat = 1.0
    z_max: PositiveFloat = 5.0

    @model_validator(mode="after")
    def _bounds_are_ordered(self) -> Self:
        if self.d_min > self.d_max:
            raise ValueError("d_min is above d_max")
        return self


class Best(Schema):
    candidates: list[ModelName] = Field(
        default=["ridge", "lightgbm", "shallow_boost"], min_length=1
    )
    optimizer: Optimizer = "adam"
    resampler: Resampler = "none"
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    rule: Rule = "macro_f1"
    recall_floor: Share = 0.95


class Settings(Schema):
    seed: Seed = 0
    optimizer: Optimizer = "adam"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    resamplers: list[Literal[Resampler, "paper"]] = Field(default=["none", "paper"], min_length=1)
    max_rows: Annotated[int, Field(ge=100)] = 200_000
    split: Split = Split()
    select: Selection = Selection()
    resampling: Resampling = Resampling()
    classical: Classical = Classical()
    bilstm: BiLSTM = BiLSTM()
    dbs_adam: DBSAdam = DBSAdam()
    best: Best = Best()

    def treatments(self, paper: Resampler) -> list[Resampler]:
        """The resamplers to run, once each, with `paper` standing for the data set's own."""
        return list(dict.fromkeys(paper if name == "paper" else name for name in self.resamplers))
