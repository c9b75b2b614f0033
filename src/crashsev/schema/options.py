"""What the user said about the data."""

import codecs
import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self
from zoneinfo import ZoneInfo, available_timezones

from crashsev.io.numbers import DecimalMark
from crashsev.io.text import spell
from crashsev.schema.meanings import Meaning
from crashsev.support.errors import InputError, nearest


@dataclass(frozen=True)
class DataOptions:
    target: str | None = None
    order: Sequence[str] = ()
    ksi: str | None = None
    count: Mapping[str, list[str]] = field(default_factory=dict)
    weight: str | None = None
    only: Mapping[str, list[str]] = field(default_factory=dict)
    since: str | None = None
    until: str | None = None
    meaning: Mapping[str, Meaning] = field(default_factory=dict)
    group: Sequence[str] = ()
    exclude: Sequence[str] = ()
    input: Sequence[str] = ()
    borrow: str | None = None
    day_first: bool | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    timezone: str | None = None
    crs: str | None = None
    area: str | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From a function's. There, a label may be a number, and one of anything needs no list."""
        given = {f.name: arguments.get(f.name) for f in fields(cls)}
        return cls(**{n: _CHECKS.get(n, _as_it_is)(v) for n, v in given.items() if v is not None})

    @property
    def spelling(self) -> dict[str, Any]:
        """As the keys of a `Notation`."""
        return {"day_first": self.day_first, "decimal": self.decimal, "timezone": self.timezone}

    def over(self, others: Self) -> Self:
        """These options, and the `others` where these say nothing."""
        given = {name: value for name, value in vars(self).items() if is_said(value)}
        merged: dict[str, Any] = (
            vars(others) | given | {"meaning": {**others.meaning, **self.meaning}}
        )
        if self.target or self.count:  # The others' order was of another target.
            merged |= {name: vars(self)[name] for name in ("target", "count", "order", "ksi")}
        return type(self)(**merged)


def is_said(value: Any) -> bool:
    """Whether an option was given. False is an answer, as in `--month-first`."""
    return bool(value) or value is False


def known_encoding(name: str) -> str:
    """In Python's own spelling."""
    try:
        "".encode(name)
    except LookupError:
        raise InputError(f"{name!r} is not an encoding, such as cp1251 or shift_jis") from None
    return codecs.lookup(name).name.replace("-", "_")


def known_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        advice = nearest(name, sorted(available_timezones()), or_list=False) * ("/" in name)
        raise InputError(
            f"{name!r} is no time zone such as Europe/Paris. {advice}".strip()
        ) from None


def known_day(value: Any) -> str:
    """A year, a month or a day."""
    spelt = str(value.date() if isinstance(value, datetime.datetime) else value)
    try:
        if not re.fullmatch(r"\d{4}(-\d\d){0,2}", spelt):
            raise ValueError
        datetime.date.fromisoformat(f"{spelt}-01-01"[:10])
    except ValueError:
        raise InputError(f"{spelt!r} is no date such as 2021, 2021-03 or 2021-03-31") from None
    return spelt


def _as_it_is(value: Any) -> Any:
    return value


def _spelt(values: Any) -> list[str]:
    return list(map(spell, [values] if isinstance(values, str | int | float) else values))


def _each_spelt(given: Mapping[str, Any]) -> dict[str, list[str]]:
    return {key: _spelt(values) for key, values in given.items()}


_CHECKS: dict[str, Any] = {
    **dict.fromkeys(["order", "group", "exclude", "input"], _spelt),
    **dict.fromkeys(["count", "only"], _each_spelt),
    **dict.fromkeys(["since", "until"], known_day),
    "meaning": lambda given: {str(name): Meaning.named(one) for name, one in given.items()},
    "ksi": spell,
    "encoding": known_encoding,
    "timezone": known_timezone,
}
