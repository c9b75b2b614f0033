"""The short declaration that `crashsev init` writes: the files, and what their columns mean.

It has no `inputs`. Those, the links and the keys follow from it as they do from options.
"""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crashsev.io.numbers import DecimalMark
from crashsev.schema.declaration import Day, File, Source, Timezone
from crashsev.schema.inference import Inference
from crashsev.schema.meanings import Meaning
from crashsev.schema.options import DataOptions, is_said
from crashsev.support.errors import Question

_WIDTH = 98
_OPTIONS = {"counts": "count", "meanings": "meaning", "keep": "input"}
_HEADING = (
    "What crashsev made of these files. Correct it, then give this file in their place, as in "
    "`crashsev fit {name} --out model`. An option such as --order CLASS is a key here: "
    'order: ["CLASS", "CLASS"]. For --count, --meaning and --input, the keys are counts, meanings '
    "and keep."
)


class Draft(Source):
    """docs/columns.md describes each key."""

    title: str | None = None
    area: str | None = None
    target: str | None = None
    order: list[str] | None = None
    ksi: str | None = None
    counts: dict[str, list[str]] | None = None
    weight: str | None = None
    only: dict[str, list[str]] = {}
    since: Day | None = None
    until: Day | None = None
    meanings: dict[str, Meaning] = {}
    group: list[str] = []
    exclude: list[str] = []
    keep: list[str] = []
    borrow: str | None = None
    day_first: bool | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    timezone: Timezone | None = None
    crs: str | None = None

    @property
    def options(self) -> DataOptions:
        return DataOptions.among({_OPTIONS.get(key, key): value for key, value in self})


def is_a_draft(content: Any) -> bool:
    return isinstance(content, dict) and not {"inputs", "base"} & content.keys()


def written(
    out: Path,
    title: str,
    files: list[File],
    found: Inference,
    asked: list[Question],
    options: DataOptions,
) -> str:
    """As YAML, with the open questions and each column's evidence as comments."""
    lines = [*_comment(_HEADING.format(name=out.name)), ""]
    for question in asked:
        lines += [*_comment(f"QUESTION: {question}"), ""]
    lines += [f"title: {_value(title)}", "files:"]
    lines += [f"  - path: {_value(_from(out.parent, Path(file.path)))}" for file in files]
    answers = [
        f"{key}: {_value(value)}".rstrip() for key, value in _answers(found, options).items()
    ]
    if found.target.counts and not options.count:  # They have to follow an edit of the meanings.
        classes = " < ".join(found.target.order)
        answers[:2] = _comment(f"The target is made from the counts below: {classes}.")
        answers += [f"ksi: {_value(options.ksi)}"] * bool(options.ksi)
    lines += answers
    meanings = f"Each column's meaning, and the evidence for it. Choose from {', '.join(Meaning)}."
    return "\n".join([*lines, "", *_comment(meanings), "meanings:", *_columns(found), ""])


def _answers(found: Inference, options: DataOptions) -> dict[str, Any]:
    """The target's keys, which are blank while they are open, and the options that were given."""
    target, is_linked = found.target, len(found.columns) > 1

    def named(column: str) -> str:
        return f"{target.table}: {column}" if is_linked and column else column

    answers: dict[str, Any] = {"target": named(target.column), "order": target.order}
    if target.counts:
        answers = {"counts": {label: list(map(named, own)) for label, own in target.counts.items()}}
    answers["ksi"] = target.ksi
    keys = {option: key for key, option in _OPTIONS.items()}
    given = {keys.get(name, name): value for name, value in vars(options).items()}
    unsaid = given.keys() - {"target", "order", "ksi", "counts", "meanings"}
    return answers | {key: v for key, v in given.items() if key in unsaid and is_said(v)}


def _columns(found: Inference) -> Iterator[str]:
    """A column that is being asked about is left as a comment, or that would be its answer."""
    for table, columns in found.columns.items():
        for header, column in columns.items():
            name = f"{table}: {header}" if len(found.columns) > 1 else header
            entry = f"{_value(name)}: {column.meaning}  # {column.evidence}"
            yield (
                f"  # {_value(name)}:  # see the question above" if column.is_open else f"  {entry}"
            )


def _from(folder: Path, path: Path) -> str:
    """Relative if the file is beside or below the declaration, so that both can be moved."""
    folder = folder.resolve()
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _value(value: Any) -> str:
    """JSON is YAML too, and keeps any header or label as text."""
    return json.dumps(value, ensure_ascii=False) if is_said(value) else ""


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, _WIDTH, break_on_hyphens=False)]
