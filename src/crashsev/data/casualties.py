"""Who was hurt, in a few plain groups, and those whom a linked table lists one by one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from crashsev.io import text
from crashsev.io.headers import find_header, select
from crashsev.io.text import Table, Text
from crashsev.schema import lexicon, national, scales
from crashsev.schema.column_names import Link
from crashsev.schema.declaration import Declaration
from crashsev.schema.keys import distinct_keys, find, first_by, key_of
from crashsev.schema.meanings import Meaning
from crashsev.schema.scales import Rank
from crashsev.schema.spelling import row_numbers

NO_MODE = len(lexicon.MODES)
_OCCUPANT = lexicon.MODES.index("occupant")
_READ = (Meaning.INJURY, Meaning.ROAD_USER, Meaning.VEHICLE_TYPE, Meaning.AGE, Meaning.PARTY_ID)
_FEW = 0.01  # With no more people whose mode is open, their vehicles are not looked up.
_OLDEST = 110  # A larger age is a code for "unknown".


@dataclass(frozen=True)
class Casualties:
    """Each one's `row` in the target's table, `Rank` of injury, and place in `lexicon.MODES`.

    `adjusted` is the publisher's chance of a serious injury under newer recording, or NaN.
    """

    row: np.ndarray
    rank: np.ndarray
    mode: np.ndarray
    age: np.ndarray
    adjusted: np.ndarray

    @classmethod
    def linked(
        cls, d: Declaration, links: Sequence[Link], parties: Mapping[str, Table], rows: Table
    ) -> Self | None:
        """From the first table that gives each person's injury in words that tell serious ones."""
        for link in (link for link in links if link.many and d.table != "casualties"):
            own = parties[link.table]
            injuries = (ranks(own[name]) for name in _having(d, link.table, own, Meaning.INJURY))
            if (rank := next((one for one in injuries if Rank.SERIOUS in one), None)) is None:
                continue
            ours, theirs = (
                key_of(list(select(table, names).values()))
                for table, names in ((rows, link.on), (own, link.on.values()))
            )
            keys = distinct_keys(ours)
            row = np.append(first_by(find(ours, keys), len(keys), np.zeros(len(ours))), -1)
            users = [own[name] for name in _having(d, link.table, own, Meaning.ROAD_USER)]
            mode = own_modes(users, partial(_vehicle_types, d, link, links, parties), len(rank))
            age = (ages(own[name]) for name in _having(d, link.table, own, Meaning.AGE))
            adjusted = (row_numbers(own[name]) for name in _adjusted(d) if name in own)
            unknown = np.full(len(rank), np.nan)
            found = rank, mode, next(age, unknown), next(adjusted, unknown)
            return cls(row[find(theirs, keys)], *found)
        return None

    @classmethod
    def stacked(cls, parts: Sequence[Self | None], sizes: Iterable[int]) -> Self | None:
        """Of files whose target's tables have this many rows each."""
        if len(found := [part for part in parts if part]) < len(parts):
            return None
        starts = np.cumsum([0, *sizes])
        row = [np.where(one.row < 0, -1, one.row + start) for one, start in zip(found, starts)]
        others = zip(*(list(vars(part).values())[1:] for part in found))
        return cls(np.concatenate(row), *map(np.concatenate, others))

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)


def fields(d: Declaration, table: str) -> list[str]:
    """Those that `Casualties.linked` reads from a linked table, if it has them."""
    return [*(name for name, own in _meanings(d, table).items() if own in _READ), *_adjusted(d)]


def ranks(column: Text) -> np.ndarray:
    """Each row's `Rank`, or -1."""
    found = (scales.rank(level) for level in text.levels(column))
    return np.array([-1 if one is None else one for one in found], np.int8)[text.codes(column)]


def ages(column: Text) -> np.ndarray:
    years = row_numbers(column)
    return np.where((years >= 0) & (years <= _OLDEST), years, np.nan)


def mode_of(label: str) -> int:
    return NO_MODE if (mode := lexicon.mode(label)) is None else lexicon.MODES.index(mode)


def modes(column: Text) -> np.ndarray:
    return np.array(list(map(mode_of, text.levels(column))), np.int8)[text.codes(column)]


def own_modes(users: Iterable[Text], vehicles: Callable[[], Sequence[Text]], n: int) -> np.ndarray:
    """A driver's or a passenger's is that of their vehicle, so a motorcyclist is no "Driver"."""
    # A column that is mostly blank is about somebody else, such as a pedestrian who was hit.
    told = [mode for mode in map(modes, users) if np.mean(mode < NO_MODE) > 0.5]
    found = np.full(n, NO_MODE, np.int8)
    for mode in told:
        found = np.where(found < _OCCUPANT, found, np.minimum(found, mode))
    for mode in map(modes, vehicles()[:1] if np.mean(found >= _OCCUPANT) > _FEW else ()):
        found = np.where(found < _OCCUPANT, found, np.minimum(found, mode))
    return found


def _vehicle_types(
    d: Declaration, link: Link, links: Sequence[Link], parties: Mapping[str, Table]
) -> list[Text]:
    """Of each person's own vehicle: the one of their crash whose number their row gives."""
    own = parties[link.table]
    if names := _having(d, link.table, own, Meaning.VEHICLE_TYPE):
        return [own[names[0]]]
    for other in (other for other in links if other.many and other is not link):
        vehicles = parties[other.table]
        kinds, theirs = (
            _having(d, other.table, vehicles, one)
            for one in (Meaning.VEHICLE_TYPE, Meaning.PARTY_ID)
        )
        ours = _having(d, link.table, own, Meaning.PARTY_ID)
        words = {word for name in theirs[:1] for word in lexicon.words(name).split()}
        words = {word for word in words if not lexicon.adds_nothing(word)}
        ours = [name for name in ours if name in theirs or words & {*lexicon.words(name).split()}]
        if kinds and ours:
            key = key_of([vehicles[name] for name in (*other.on.values(), theirs[0])])
            keys = distinct_keys(key)
            rows = np.append(first_by(find(key, keys), len(keys), np.zeros(len(key))), -1)
            place = find(key_of([own[name] for name in (*link.on.values(), ours[0])]), keys)
            return [text.pick(vehicles[kinds[0]], rows[place])]
    return []


def _meanings(d: Declaration, table: str) -> dict[str, Meaning]:
    own = {
        d.column(name).column: one
        for name, one in d.meanings.items()
        if d.column(name).table == table
    }
    return national.named(d.format).meaning_of | own


def _having(d: Declaration, name: str, table: Table, meaning: Meaning) -> list[str]:
    headers = (find_header(table, one) for one, own in _meanings(d, name).items() if own == meaning)
    return list(dict.fromkeys(filter(None, headers)))


def _adjusted(d: Declaration) -> list[str]:
    format = national.named(d.format)
    of_people = (
        one for one in format.targets if format.meaning_of.get(one.field) == Meaning.INJURY
    )
    return [one.adjusted.serious for one in of_people if one.adjusted]
