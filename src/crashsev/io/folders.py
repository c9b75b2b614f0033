"""The tables in the files, folders and zips that a user names."""

import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from crashsev.io import limits
from crashsev.io.ownership import MANIFEST, written
from crashsev.support.errors import InputError

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".gz", ".zip", *SPREADSHEETS, *PARQUET)
_YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"


def tables_in(sources: Iterable[Path]) -> list[Path]:
    """A zip of one table stands for that table. What crashsev wrote in a folder is no source."""
    found: list[Path] = []
    for source in sources:
        if source.is_dir():
            manifests = source.rglob(MANIFEST)
            ours = {one.parent / name for one in manifests for name in written(one.parent)}
            files = (path for path in source.rglob("*") if path.is_file() and path not in ours)
            found += tables_in(_tables_among(source, files))
        elif not source.is_file():
            raise InputError(f"{source} is not a file or a folder")
        else:
            inside = members(source) if source.suffix.lower() == ".zip" else []
            found += inside if len(inside) > 1 else [source]
    return list(dict.fromkeys(found))


def _year_of(path: Path) -> str | None:
    """The one year in its name, or else in its folder's."""
    years = set(re.findall(_YEAR, path.name) or re.findall(_YEAR, path.parent.name))
    return years.pop() if len(years) == 1 else None


def _part_of(path: Path) -> str:
    return _year_of(path) or str(path.parent)


def in_parts(paths: Mapping[str, Sequence[Path]]) -> dict[str, list[Path]] | None:
    """Each table's files in the same order, if every table has one file for each part."""
    years = {name: set(map(_year_of, files)) for name, files in paths.items()}
    every = set().union(*years.values())
    for name in years if None not in every else ():
        if lacking := sorted(map(str, every - years[name])):  # Ids may start again each year.
            raise InputError(f"the table {name!r} has no file for {', '.join(lacking)}")
    ordered = {name: sorted(files, key=_part_of) for name, files in paths.items()}
    first, *others = (list(map(_part_of, files)) for files in ordered.values())
    is_parted = others and len(set(first)) == len(first) > 1 and all(o == first for o in others)
    return ordered if is_parted else None


def members(archive: Path) -> list[Path]:
    try:
        with zipfile.ZipFile(archive) as opened:
            limits.refuse_large_archive(archive, opened)
            return _tables_among(archive, map(archive.joinpath, opened.namelist()))
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive} cannot be read: it is damaged, or is not a zip") from error


def _tables_among(container: Path, paths: Iterable[Path]) -> list[Path]:
    hidden = (".", "~$", "__MACOSX")
    shown = [
        path
        for path in sorted(paths)
        if not any(part.startswith(hidden) for part in path.relative_to(container).parts)
    ]
    tables = [path for path in shown if path.suffix.lower() in _TABLES]
    if not (tables := tables or [path for path in shown if path.suffix.lower() == ".txt"]):
        raise InputError(f"{container} holds no table")
    return tables
