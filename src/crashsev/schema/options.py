"""What the user said about the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from crashsev.io.numbers import DecimalMark
from crashsev.io.text import spell
from crashsev.schema.declaration import Notation, known_encoding


@dataclass(frozen=True)
class DataOptions:
    target: str | None = None
    order: Sequence[str] = ()
    ksi: str | None = None
    count: Mapping[str, list[str]] = field(default_factory=dict)
    weight: str | None = None
    only: Mapping[str, list[str]] = field(default_factory=dict)
    group: Sequence[str] = ()
    exclude: Sequence[str] = ()
    borrow: str | None = None
    day_first: bool | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    crs: str | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From a function's. There, a label may be a number, and one of anything needs no list."""
        given = {
            f.name: arguments[f.name] for f in fields(cls) if arguments.get(f.name) is not None
        }
        for name in given.keys() & {"order", "group", "exclude"}:
            given[name] = _spelt(given[name])
        for name in given.keys() & {"count", "only"}:
            given[name] = {key: _spelt(values) for key, values in given[name].items()}
        if "ksi" in given:
            given["ksi"] = spell(given["ksi"])
        if "encoding" in given:
            given["encoding"] = known_encoding(given["encoding"])
        return cls(**given)

    @property
    def spelling(self) -> Notation:
        return Notation(day_first=self.day_first, decimal=self.decimal)


def _spelt(values: Any) -> list[str]:
    return list(map(spell, [values] if isinstance(values, str | int | float) else values))
