"""What a logit is given: its specification, and the rows to fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd

from crashsev.data.survey import Clusters
from crashsev.effects import formula
from crashsev.effects.formula import Parsed
from crashsev.support.errors import InputError, quoted

Kind = Literal["binary", "ordered", "multinomial"]
Lists = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Specification:
    """`crashsev.logit` describes each of these."""

    formula: str
    kind: Kind = "binary"
    random: Sequence[str] = ()
    means: Lists = field(default_factory=dict)
    variances: Lists = field(default_factory=dict)
    correlated: bool = False
    random_intercept: bool = False

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(f"kind should be one of {quoted(get_args(Kind))}, not {self.kind!r}")
        for name in (*self.means, *self.variances):
            if name not in self.random:
                raise InputError(
                    f"{name!r} can have heterogeneity only if it is also named as random"
                )

    @cached_property
    def parsed(self) -> Parsed:
        """With the factors that shift the means and the variances."""
        main = formula.parse(self.formula)
        shifters = (one for own in (*self.means.values(), *self.variances.values()) for one in own)
        for other in map(formula.parse, shifters):
            main.reads.update(other.reads)
            main.plain.update(other.plain)
        return main


@dataclass(frozen=True)
class Observations:
    """The rows to fit. `y` is the place in `classes`. `crash`, `psu` and `stratum` are numbers.

    `unit` is what `groups` counts. A data frame's rows have its `index`, and a `place` in it.
    """

    frame: pd.DataFrame
    y: np.ndarray
    classes: list[str]
    crash: np.ndarray | None = None
    weight: np.ndarray | None = None
    psu: np.ndarray | None = None
    stratum: np.ndarray | None = None
    notes: Sequence[str] = ()
    unit: Literal["crash", "group", "row"] = "crash"
    index: pd.Index | None = None
    place: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Self:
        arrays: dict[str, Any] = {
            name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, frame=self.frame.iloc[rows], **arrays)

    @property
    def groups(self) -> np.ndarray:
        return np.arange(len(self)) if self.crash is None else self.crash

    @property
    def clusters(self) -> Clusters:
        return Clusters.of(self.groups, self.psu, self.stratum)
