"""The real sources: the built-in data sets, and the others as real.yaml describes them."""

from pathlib import Path
from typing import Any

from crashsev.data.loaded import LoadedData
from crashsev.data.loading import load
from crashsev.io.files import read_yaml
from crashsev.schema.declaration import builtin
from crashsev.schema.options import DataOptions

BUILT_IN = ("addis", "york", "york_linked", "gb_linked")


def described() -> dict[str, dict[str, Any]]:
    return read_yaml(Path(__file__).with_name("real.yaml"))


def opened(name: str, mirror: Path) -> LoadedData:
    """As `crashsev fit` loads it, with its leaks still among its inputs."""
    source = described()[name]
    return load(mirror / source["path"], DataOptions.among(source.get("options", {})))


def title(name: str) -> str:
    return builtin(name).title if name in BUILT_IN else described()[name]["title"]
