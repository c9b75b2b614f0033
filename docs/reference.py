"""The manual's reference tables, from the code's own help and docstrings."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, get_args, get_origin

import typer.main
from pydantic import BaseModel

from crashsev.cli.app import app
from crashsev.cli.options import ABOUT_THE_DATA
from crashsev.schema.declaration import Declaration
from crashsev.settings.sections import Settings


def table(header: list[str], rows: list[list]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{c:.3f}" if isinstance(c, float) else str(c) for c in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def commands(_: object) -> str:
    sections, shared = [], []
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [
            one.metavar or f"[{one.name.upper()}]"
            for one in command.params
            if one.param_type_name == "argument"
        ]
        own = [one for one in command.params if one.help]
        takes_source = "SOURCE..." in arguments
        shared = [one for one in own if one.name in ABOUT_THE_DATA] if takes_source else shared
        rows = [_option(one) for one in own if not (takes_source and one.name in ABOUT_THE_DATA)]
        about, _, example = inspect.cleandoc(command.help).partition("\n\n\b\nExample:\n")
        sections += [
            f"## `{' '.join([name, *arguments])}`\n",
            " ".join(about.split())
            + " It takes [the options about the data](#options-about-the-data)." * takes_source
            + "\n",
            f"```sh\n{textwrap.dedent(example)}\n```\n",
            table(["Argument", "Use"], rows),
        ]
    options = table(["Option", "Use"], list(map(_option, shared)))
    return "\n".join([*sections, "## Options about the data\n", options])


def _option(one) -> list[str]:
    is_option = one.param_type_name == "option"
    value = (one.metavar or one.name.upper()) * (not getattr(one, "is_flag", False))
    spelt = " ".join([", ".join([*one.opts, *one.secondary_opts]) * is_option, value]).strip()
    notes = " It repeats." * one.multiple + " Required." * (one.required and is_option)
    notes += f" The default is {one.default}." * bool(one.default)
    return [f"`{spelt}`".replace("|", "\\|"), (one.help + notes).replace("|", "\\|")]


def settings(_: object) -> str:
    return table(["Key", "Default", "Meaning"], list(_keys(Settings)))


def declaration(_: object) -> str:
    return table(["Key", "Default", "Meaning"], list(_keys(Declaration)))


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[list[str]]:
    described = _docstrings(model)
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), f"{name}.")
            continue
        default = "Required" if field.is_required() else _as_yaml(field.default)
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        among = f" One of {', '.join(f'`{one}`' for one in choices)}." * bool(choices)
        yield [f"`{prefix}{name}`", default, (described[name] + among).replace("|", "\\|")]


def _as_yaml(value: object) -> str:
    return "" if value in (None, "", [], {}) else "`" + json.dumps(value).replace('"', "") + "`"


def _docstrings(model: type) -> dict[str, str]:
    """The string under each field."""
    own = (one for one in model.__mro__ if one.__module__.startswith("crashsev"))
    bodies = (ast.parse(inspect.getsource(one)).body[0].body for one in own)
    return {
        field.target.id: " ".join(below.value.value.split())
        for body in bodies
        for field, below in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
