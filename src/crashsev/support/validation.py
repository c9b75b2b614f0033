"""Strict pydantic models, for params.yaml, declarations and what a stored class saves."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from crashsev.support.errors import InputError

Share = Annotated[float, Field(gt=0, lt=1)]
SplitBy = Literal["crash", "date"]
Name = Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]


class StrictModel(BaseModel):
    """Frozen settings that refuse keys they do not know."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, content: Any, origin: str, within: str = "") -> Self:
        """Validate `content`; the error names `origin`, the key and the valid values.

        `within` is the key under which `origin` holds this content.
        """
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults = "; ".join(_describe(fault, within) for fault in error.errors())
            raise InputError(f"{origin}: {faults}") from None

    @classmethod
    def of_arguments(cls, arguments: Mapping[str, Any], origin: str) -> Self:
        """Validate those of an estimator's arguments that are this class's keys."""
        return cls.parse({k: v for k, v in arguments.items() if k in cls.model_fields}, origin)

    def restricted_to(self, keys: Iterable[str]) -> Self:
        """A copy with these dotted keys alone. Reading any other raises an error."""
        return _narrowed(self, expanded(dict.fromkeys(keys)))

    def changed(self, changes: Mapping[str, Any], origin: str = "settings") -> Self:
        """A validated copy with `changes` laid over it, nested keys included."""
        return self.parse(overlay(self.model_dump(by_alias=True), changes), origin)


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = overlay(base[name], value) if both else value
    return merged


def dotted(content: Mapping[str, Any]) -> dict[str, Any]:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`."""
    flat: dict[str, Any] = {}
    for name, value in content.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{key}": inner for key, inner in dotted(value).items()}
        else:
            flat[name] = value
    return flat


def expanded(content: Mapping[str, Any]) -> dict[str, Any]:
    """`{"a.b": 1}` as `{"a": {"b": 1}}`."""
    merged: dict[str, Any] = {}
    for key, value in content.items():
        first, _, rest = key.partition(".")
        merged = overlay(merged, {first: expanded({rest: value}) if rest else value})
    return merged


def _narrowed(content: Any, keys: Mapping[str, Any] | None) -> Any:
    if keys is None:
        return content
    kept = {
        name: _narrowed(value, keys[name]) for name, value in dict(content).items() if name in keys
    }
    if not isinstance(content, BaseModel):
        return kept
    narrowed = content.model_copy()
    vars(narrowed).clear()
    vars(narrowed).update(kept)
    return narrowed


def _describe(fault: Mapping[str, Any], within: str) -> str:
    where = ".".join(map(str, [within, *fault["loc"]])).strip(".")
    if fault["type"] == "extra_forbidden":
        content = fault["input"]
        keys = dotted({where: content}) if content and isinstance(content, Mapping) else [where]
        return f"{next(iter(keys))} is not a known key"
    problem = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if isinstance(fault["input"], Mapping) or not where:
        return f"{where}: {problem}" if where else problem
    return f"{where} is {fault['input']!r}, but {problem}"


class State(StrictModel):
    """A stored class's `Saved`: the attributes that it saves, and all that loading accepts.

    These names and types are the saved format. docs/architecture.md says how to change them.
    """

    model_config = ConfigDict(
        strict=True, arbitrary_types_allowed=True, coerce_numbers_to_str=False
    )


def _array(kinds: str, *dimensions: int) -> Any:
    def check(values: np.ndarray) -> np.ndarray:
        if values.dtype.kind not in kinds or values.ndim not in dimensions:
            raise ValueError(f"an array of {values.dtype} with shape {values.shape} does not fit")
        if not np.isfinite(values).all():
            raise ValueError("its values are not all finite")
        return values

    return AfterValidator(check)


Flags = Annotated[np.ndarray, _array("b", 1)]
Integers = Annotated[np.ndarray, _array("iub", 1)]
Counts = Annotated[np.ndarray, _array("iu", 2)]
Vector = Annotated[np.ndarray, _array("f", 1)]
Matrix = Annotated[np.ndarray, _array("f", 2)]
ClassWeight = str | None
