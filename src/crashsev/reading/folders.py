"""The tables in the files, folders and zips that a user names."""

import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from crashsev.reading import limits
from crashsev.support.errors import InputError
from crashsev.support.ownership import written

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".gz", ".zip", *SPREADSHEETS, *PARQUET)


def tables_in(sources: Iterable[Path]) -> list[Path]:
    """A zip of one table stands for that table. What crashsev wrote in a folder is no source."""
    found: list[Path] = []
    for source in sources:
        if source.is_dir():
            files = (
                p for p in source.rglob("*") if p.is_file() and p.name not in written(p.parent)
            )
            found += tables_in(_tables_among(source, files))
        elif not source.is_file():
            raise InputError(f"{source} is not a file or a folder")
        else:
            inside = members(source) if source.suffix.lower() == ".zip" else []
            found += inside if len(inside) > 1 else [source]
    return list(dict.fromkeys(found))


def _part_of(path: Path) -> str:
    """What tells one year's files from another's: a year in its name, or else its folder."""
    year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", path.name)
    return year[0] if year else str(path.parent)


def in_parts(paths: Mapping[str, Sequence[Path]]) -> dict[str, list[Path]] | None:
    """Each table's files in the same order, if every table has one file for each part."""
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
