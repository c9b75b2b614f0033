"""The real sources: the built-in data sets, and the others as real.yaml describes them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from crashsev.support.files import read_yaml

if TYPE_CHECKING:
    from crashsev.discovery.opening import SourceData

BUILT_IN = ("addis", "york", "york_linked", "gb_linked")


def described() -> dict[str, dict[str, Any]]:
    return read_yaml(Path(__file__).with_name("real.yaml"))


def opened(name: str, mirror: Path) -> "SourceData":
    """As `crashsev fit` opens it, with its leaks still among its inputs."""
    from crashsev.discovery.choices import Choices
    from crashsev.discovery.opening import open_source

    source = described()[name]
    return open_source(mirror / source["path"], Choices.among(source.get("options", {})))
