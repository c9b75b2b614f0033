"""The tables in the files, folders and zips that a user names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from crashsev.io import archives, formats, limits
from crashsev.io.ownership import MANIFEST, written
from crashsev.support.errors import InputError

_ALWAYS_READ = (".csv", ".tsv", ".gz", ".zip", *formats.SPREADSHEETS, *formats.PARQUET)
_TABLES = (*_ALWAYS_READ, *formats.GIS, *formats.LABELLED)
_ABOUT_THE_DATA = r"(?i)read.?me|licen[cs]e"
_YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"


def tables_in(sources: Iterable[Path]) -> list[Path]:
    """A zip of one table stands for that table. What crashsev wrote in a folder is no source."""
    found: list[Path] = []
    for source in sources:
        if source.is_dir():
            formats.check_folder(source)
            manifests = source.rglob(MANIFEST)
            ours = {one.parent / name for one in manifests for name in written(one.parent)}
            files = (path for path in source.rglob("*") if path.is_file() and path not in ours)
            found += tables_in(_tables_among(source, files))
        elif not archives.exists(source):
            raise InputError(f"{source} is not a file or a folder")
        else:
            inside = members(source) if source.suffix.lower() == ".zip" else []
            found += tables_in(inside) if len(inside) > 1 else [source]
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
    if None not in every:
        for name, own in years.items():
            if lacking := sorted(map(str, every - own)):  # Ids may start again each year.
                raise InputError(f"the table {name!r} has no file for {', '.join(lacking)}")
    ordered = {name: sorted(files, key=_part_of) for name, files in paths.items()}
    first, *others = (list(map(_part_of, files)) for files in ordered.values())
    is_parted = others and len(set(first)) == len(first) > 1 and all(o == first for o in others)
    return ordered if is_parted else None


def members(archive: Path) -> list[Path]:
    """Its tables. A zip may hold zips, but those may not."""
    try:
        return _tables_among(archive, _listed(archive))
    except formats.UNREADABLE as error:
        raise InputError(f"{archive} cannot be read: it is damaged, or is not a zip") from error


def _listed(archive: Path) -> list[Path]:
    with archives.open_zip(archive) as opened:
        limits.refuse_large_archive(archive, opened)
        paths = [archive / one.filename for one in opened.infolist() if not one.is_dir()]
    is_inner = archives.archive_of(archive) is not None
    return [path for path in paths if not (is_inner and path.suffix.lower() == ".zip")]


def _tables_among(container: Path, paths: Iterable[Path]) -> list[Path]:
    """Roads and boundaries are left out, unless there is nothing else: reading them says why."""
    hidden = (".", "~$", "__MACOSX")
    shown = [
        path
        for path in sorted(paths)
        if not any(part.startswith(hidden) for part in path.relative_to(container).parts)
    ]
    tables = _without_copies([path for path in shown if _is_table(path)])
    texts = [
        p for p in shown if p.suffix.lower() == ".txt" and not re.match(_ABOUT_THE_DATA, p.name)
    ]
    if len(tables) + len(texts) > 1:
        tables = [path for path in tables if not _is_lines_or_polygons(path)] or texts or tables[:1]
    if tables or texts:
        return tables or texts
    for path in shown:
        formats.check_folder(path.parent)
    for path in shown:
        formats.check_suffix(path)
    raise InputError(f"{container} holds no table. These can be read: {formats.SUPPORTED}.")


def _is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    return formats.is_geojson(path) if suffix == ".json" else suffix in _TABLES


def _without_copies(tables: list[Path]) -> list[Path]:
    """Publishers offer one table in several formats, so `a.dta` beside `a.csv` is not read."""
    kept = [path for path in tables if path.suffix.lower() in _ALWAYS_READ]
    names = {path.with_suffix("") for path in kept}
    others = {path.with_suffix(""): path for path in tables if path.with_suffix("") not in names}
    return sorted([*kept, *others.values()])


def _is_lines_or_polygons(path: Path) -> bool:
    if path.suffix.lower() == ".zip":
        return all(map(_is_lines_or_polygons, members(path)))
    if path.suffix.lower() not in formats.GIS:
        return False
    from crashsev.io import gis

    return gis.holds_lines_or_polygons(path)
