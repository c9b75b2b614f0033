"""Bringing the content of an older saved format up to today's."""

import re
from typing import Any

from crashsev.io.text import header_key
from crashsev.schema.lexicon import header_meanings
from crashsev.schema.meanings import AGES, Meaning

# Beside an input with such a header, a date gave no weekday.
_WEEKDAY_IN_2 = r"^day$|day.*week|weekday|dia.*semana|wochentag"
_NUMBERS = (*AGES, Meaning.YEAR, Meaning.MONTH, Meaning.DAY, Meaning.HOUR, Meaning.VEHICLE_AGE)
_CLASSES_OF_1 = {"Encoder": "Encoding", "Fitted": "Members", "Pool": "Calibrator"}
_KEYS_OF_1 = {"encoder": "encoding", "pool": "calibrator"}
# What format 1 had no need to say.
_IMPLIED_IN_1: dict[str, dict[str, Any]] = {
    "BiLSTMClassifier": {"monitor": "loss"},
    "Boosting": {"params": {"dict": {}}, "tuned_": {"dict": {}}},
    "OrderedLogit": {"tuned_": {"dict": {}}},
}


def migrate(content: Any, about: dict[str, Any], version: int) -> tuple[Any, dict[str, Any]]:
    if version < 2:
        content = _from_1(content)
    if version < 3:
        content, about = _from_2(content, about)
    return content, about


def _from_2(content: Any, about: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A model's content was its ensemble alone. It has sketches, if any, for the rows it saw."""
    if "declaration" not in about:
        return content, about
    about = {"sketches": []} | about
    about["declaration"] = about["declaration"] | {"meanings": _meanings(about["declaration"])}
    state = {"unknown": {"dict": about.pop("unknown_shares", {})}}
    usual = {"class": "Usual", "state": {"dict": state}}
    return {"dict": {"ensemble": content, "usual": usual, "seen": []}}, about


def _meanings(declaration: dict[str, Any]) -> dict[str, str]:
    """Those that scoring needs, which format 2 read from the headers each time."""
    found = {}
    for name, kind in declaration["inputs"].items():
        suggested = [one for one in header_meanings(name) if one in _NUMBERS and kind == "number"]
        if re.search(_WEEKDAY_IN_2, header_key(name)):
            found[name] = "weekday"
        elif suggested:
            found[name] = str(suggested[0])
    return found


def _from_1(value: Any) -> Any:
    match value:
        case list():
            return [_from_1(item) for item in value]
        case {"dict": items}:
            return {"dict": {key: _from_1(item) for key, item in items.items()}}
        case {"class": name, "state": {"dict": old}}:
            state = {_KEYS_OF_1.get(key, key): _from_1(item) for key, item in old.items()}
            if name == "Prepared":
                state |= {key: {"tuple": state[key]} for key in ("rows", "validation") if old[key]}
            state = _IMPLIED_IN_1.get(name, {}) | state
            return {"class": _CLASSES_OF_1.get(name, name), "state": {"dict": state}}
    return value
