"""Finding columns by name, whatever their letter case, spacing and punctuation."""

from collections.abc import Collection, Iterable

from crashsev.reading.text import Table, header_key
from crashsev.support.errors import InputError, nearest, quoted


def select(table: Table, names: Iterable[str]) -> Table:
    """These columns, under these names."""
    names = list(names)
    return {name: table[header] for name, header in zip(names, headers_of(table, names))}


def headers_of(headers: Collection[str], names: Iterable[str]) -> list[str]:
    names = list(names)
    found = {name: find_header(headers, name) for name in names}
    if missing := [name for name, header in found.items() if header is None]:
        spare = [header for header in headers if header not in found.values()]
        # Beside columns that were found, the spare ones are only those that happened to be read.
        hint = nearest(missing[0], spare, or_list=bool(spare) and len(missing) == len(names))
        raise InputError(f"there is no column {quoted(missing)}. {hint}".strip())
    return [str(found[name]) for name in names]


def find_header(headers: Collection[str], name: str) -> str | None:
    if name in headers:
        return name
    matches = [header for header in headers if header_key(header) == header_key(name)]
    if len(matches) > 1:
        raise InputError(f"{name!r} could mean any of the columns {quoted(matches)}")
    return matches[0] if matches else None
