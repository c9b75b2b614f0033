"""Bringing the content of an older saved format up to today's."""

from typing import Any

_CLASSES_OF_1 = {"Encoder": "Encoding", "Fitted": "Members", "Pool": "Calibrator"}
_KEYS_OF_1 = {"encoder": "encoding", "pool": "calibrator"}
# What format 1 had no need to say.
_IMPLIED_IN_1: dict[str, dict[str, Any]] = {
    "BiLSTMClassifier": {"monitor": "loss"},
    "Boosting": {"params": {"dict": {}}, "tuned_": {"dict": {}}},
    "OrderedLogit": {"tuned_": {"dict": {}}},
}


def migrate(content: Any, version: int) -> Any:
    return _from_1(content) if version == 1 else content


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
