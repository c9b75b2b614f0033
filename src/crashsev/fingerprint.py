"""Identifying code by what it does: one fingerprint serves DVC's stages and the studies' fits.

It covers every module of ours or of the user's that is imported, even inside a function, without
comments and docstrings; the files that those modules name; and the versions of their libraries.
"""

import ast
import hashlib
import importlib.util
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from crashsev.settings.methods import Method
from crashsev.support.errors import InputError

_PACKAGE = Path(__file__).parent
_FILE_NAME = re.compile(r"\w[\w.-]{0,80}(/\w[\w.-]{0,80}){0,5}")


@dataclass(frozen=True)
class Module:
    """A source file, with its code as text, and the modules and files that it names."""

    path: Path
    code: str
    imports: tuple[str, ...]
    files: tuple[Path, ...]


def fingerprint(modules: Iterable[str], methods: Iterable[Method] = ()) -> dict[str, Any]:
    """Of these modules, when they run these methods."""
    parts = {part.name: part for method in methods for part in method.with_parts()}
    sources, libraries = imported([*modules, *modules_of(parts.values())])
    code = {name: [module.code, *map(_checksum, module.files)] for name, module in sources.items()}
    return {
        "code": digest(code),
        "libraries": {name: _version(name) for name in sorted(libraries)},
        "methods": {name: _describe(part) for name, part in sorted(parts.items())},
    }


def digest(content: Any) -> str:
    text = json.dumps(content, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def modules_of(methods: Iterable[Method]) -> list[str]:
    paths = (part.builder for method in methods for part in method.with_parts())
    return [path.replace(":", ".").rpartition(".")[0] for path in paths if isinstance(path, str)]


def imported(modules: Iterable[str]) -> tuple[dict[str, Module], set[str]]:
    """The source modules that these import at any depth, by name, and the libraries."""
    sources: dict[str, Module] = {}
    libraries: set[str] = set()
    pending, seen = list(modules), set()
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in seen or top in sys.stdlib_module_names:
            continue
        seen.add(name)
        if _folder_of(top) is None:
            libraries |= _distributions(top)
        elif module := _read(name):
            sources[name] = module
            pending += module.imports
            if top != _PACKAGE.name:  # Our own packages import nothing on the way to a module.
                pending.append(name.rpartition(".")[0] or name)
    return sources, libraries


def users_files(methods: Iterable[Method]) -> dict[Path, Path]:
    """The files of the user's own behind these methods, by their paths on Python's path."""
    found: dict[Path, Path] = {}
    for name, module in imported(modules_of(methods))[0].items():
        top = name.partition(".")[0]
        if top != _PACKAGE.name and (folder := _folder_of(top)):
            found |= {path.relative_to(folder): path for path in (module.path, *module.files)}
    return found


@cache
def _folder_of(top: str) -> Path | None:
    """The folder that holds a top-level module, unless that is an installed library."""
    if top == _PACKAGE.name:
        return _PACKAGE.parent
    spec = importlib.util.find_spec(top) if top else None
    if spec is None:
        return None
    place = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
    return None if {"site-packages", "dist-packages"} & set(place.parts) else place.parent


def _source(name: str) -> Path | None:
    folder = _folder_of(name.partition(".")[0])
    if folder is None:
        return None
    stem = folder.joinpath(*name.split("."))
    return next((p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()), None)


@cache
def _read(name: str) -> Module | None:
    if (path := _source(name)) is None:
        return None
    try:
        tree = ast.parse(path.read_bytes(), path.name)
    except SyntaxError as error:
        raise InputError(f"{path} cannot be read as Python: {error}") from error
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imports: list[str] = []
    texts = set()
    for node in ast.walk(tree):  # It reaches a node's body only after the node.
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_docstring(line)]
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports += _named_by(node, package)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.add(node.value)
    return Module(path, ast.unparse(tree), tuple(imports), tuple(_files_beside(path, texts)))


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _named_by(line: ast.Import | ast.ImportFrom, package: str) -> list[str]:
    if isinstance(line, ast.Import):
        return [alias.name for alias in line.names]
    origin = importlib.util.resolve_name("." * line.level + (line.module or ""), package)
    inner = (f"{origin}.{alias.name}" for alias in line.names)
    return [name if _source(name) else origin for name in inner]


def _files_beside(source: Path, texts: set[str]) -> Iterator[Path]:
    """Templates, code books and the like. Our YAML holds settings, which count by their values."""
    for text in sorted(filter(_FILE_NAME.fullmatch, texts)):
        path = source.parent / text
        if not path.exists() or (path / "__init__.py").exists():
            continue
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            is_settings = file.suffix == ".yaml" and file.is_relative_to(_PACKAGE)
            if file.is_file() and file.suffix not in (".py", ".pyc") and not is_settings:
                yield file


@cache
def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _distributions(top: str) -> set[str]:
    """The library that provides a module, and the numerical ones that it rests on."""
    own = set(map(_normal, _providers().get(top, [])))
    needed = (line for name in own for line in metadata.requires(name) or [] if ";" not in line)
    return own | {"numpy", "scipy", "scikit-learn"} & {_normal(line) for line in needed}


@cache
def _providers() -> Any:
    return metadata.packages_distributions()


def _normal(requirement: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement)[0].lower())


@cache
def _version(library: str) -> str:
    return metadata.version(library).partition("+")[0]  # torch's "+cpu" is the same release.


def _describe(method: Method) -> dict[str, Any]:
    def by_name(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(by_name, value))
        return value.name if isinstance(value, Method) else value

    params = {argument: by_name(value) for argument, value in method.params.items()}
    described = {"class": method.builder, "params": params, "abilities": method.abilities}
    return {key: value for key, value in described.items() if value}
