"""`crashsev init`: files in, a declaration to check and correct out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crashsev.auditing.leaks import known_afterwards
from crashsev.data import loading
from crashsev.data.loaded import LoadedData
from crashsev.data.undeclared import Files
from crashsev.io import ownership
from crashsev.io.files import as_yaml, replacing
from crashsev.schema import draft
from crashsev.schema.declaration import Declaration
from crashsev.schema.options import DataOptions
from crashsev.support.errors import InputError, Question


def init(sources: list[str], out: Path, options: Mapping[str, Any], force: bool) -> None:
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out {out} should end in .yaml")
    ownership.check_out(out, [], force)
    given = DataOptions.among(options)
    files = loading.open_source(sources, given)
    if isinstance(files, Declaration):
        content, asked = _whole(loading.load_declared(files, options=given)), False
    else:
        content, asked = _drafted(files, out)
    with replacing(out) as scratch:
        scratch.write_text(content, encoding="utf-8", newline="\n")
        ownership.claim(out.parent, {out.name: scratch})
    step = "Answer the questions at its top" if asked else "Check each column's meaning"
    print(f"The declaration is {out}. {step}, then give it to any command in place of the files.")


def _whole(source: LoadedData) -> str:
    """A source that is declared already has no open question."""
    print(*source.decisions(), sep="\n")
    return as_yaml(source.data.declaration.as_written())


def _drafted(files: Files, out: Path) -> tuple[str, bool]:
    """The short declaration, and whether it has open questions."""
    with files.naming_how_read():
        inference, asked = files.infer(), []
    try:
        with files.naming_how_read():
            source = loading.drafted(files, inference)
        print(*source.screened(known_afterwards(source.data)).decisions(), sep="\n")
        print("`fit` may leave out more, if its training rows show that they give the target away")
    except Question as question:
        asked = [question]
        print(f"To be answered: {question}")
    content = draft.written(out, files.title, files.listed, inference, asked, files.options)
    return content, bool(asked)
