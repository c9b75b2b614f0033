"""What the schemas of params.yaml and of data set declarations share."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crashsev.support.errors import InputError

Share = Annotated[float, Field(gt=0, lt=1)]
SplitBy = Literal["crash", "date"]
# Ways to treat imbalance. The last two leave the rows alone.
Resampler = Literal[
    "none", "undersample", "smote", "smote_nc", "adasyn", "smote_enn", "class_weight", "threshold"
]


class Schema(BaseModel):
    """Frozen settings that refuse keys they do not know."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, content: Any, origin: str) -> Self:
        """Validate `content`; the error names `origin`, the key and the valid values."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults = "; ".join(_describe(fault) for fault in error.errors())
            raise InputError(f"{origin}: {faults}") from None

    def changed(self, changes: Mapping[str, Any], origin: str = "settings") -> Self:
        """A validated copy with `changes` laid over it, nested keys included."""
        return self.parse(overlay(self.model_dump(), changes), origin)


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = overlay(base[name], value) if nested else value
    return merged


def _describe(fault: Mapping[str, Any]) -> str:
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"{where} is not a known key"
    problem = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if isinstance(fault["input"], Mapping) or not where:
        return f"{where}: {problem}" if where else problem
    return f"{where} is {fault['input']!r}, but {problem}"
