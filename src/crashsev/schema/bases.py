"""The built-in data sets in builtin/, any of which a declaration may take as its `base`."""

from functools import cache
from pathlib import Path
from typing import Any

from crashsev.io.files import read_yaml
from crashsev.support.errors import nearest

_FOLDER = Path(__file__).with_name("builtin")
_ORIGINS = {"files", "dft", "simulate"}


def builtin_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def extended(content: Any) -> Any:
    """`base` names a built-in data set, whose keys this one replaces, or adds `more_inputs` to."""
    if not (isinstance(content, dict) and "base" in content):
        return content
    own = {key: value for key, value in content.items() if key != "base"}
    base = extended(_builtin(content["base"]))
    # Other rows are not those that the base's title and credit speak of.
    replaced = {*_ORIGINS, "title", "area", "credit"} if own.keys() & _ORIGINS else set()
    merged = {key: value for key, value in base.items() if key not in replaced} | own
    if isinstance(merged.get("more_inputs"), dict):
        merged["inputs"] = merged["inputs"] | merged.pop("more_inputs")
    return merged


@cache
def _builtin(name: str) -> dict[str, Any]:
    if name not in builtin_names():
        raise ValueError(f"{name!r} is not built in. {nearest(str(name), builtin_names())}")
    return read_yaml(_FOLDER / f"{name}.yaml")
