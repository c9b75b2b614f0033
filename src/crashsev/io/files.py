"""Reading and writing the project's small files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from crashsev.io.scratch import scratch_in
from crashsev.support.errors import InputError

# Without this at its start, Excel opens a CSV file as Windows-1252.
BYTE_ORDER_MARK = "\ufeff"
# Text that a spreadsheet would run as a formula. A plain signed number is harmless.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device, not a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_in(path.parent) as scratch:
        yield scratch
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def parse_yaml(source: str | Path, origin: str) -> Any:
    """Read YAML 1.2, as DVC does: `1e-5` is a number and `No` is text."""
    try:
        return YAML(typ="safe", pure=True).load(source)
    except YAMLError as error:
        raise InputError(f"{origin} is not valid YAML: {error}") from error


def read_yaml(path: Path) -> Any:
    return parse_yaml(path, str(path))


def as_yaml(content: Any) -> str:
    writer, written = YAML(), StringIO()
    writer.width = 2**16
    writer.dump(content, written)
    return written.getvalue()


def write_yaml(path: Path, content: Any) -> None:
    write_text(path, as_yaml(content))


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    is_number = text[1:].replace(".", "", 1).isdigit() and text[0] in "+-"
    return f"'{text}" if text.startswith(FORMULA_STARTS) and not is_number else text
