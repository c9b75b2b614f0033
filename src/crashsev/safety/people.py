"""Counting KSI: as people where the records allow, and otherwise as crashes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crashsev.auditing import drift
from crashsev.data import casualties
from crashsev.data.assembling import mend
from crashsev.data.casualties import NO_MODE
from crashsev.data.dataset import Dataset
from crashsev.data.loaded import LoadedData
from crashsev.evaluation import levels
from crashsev.io import text
from crashsev.io.columns import UNKNOWN, Categories
from crashsev.io.text import Table
from crashsev.schema import lexicon
from crashsev.schema.meanings import INJURY_COUNTS, Meaning
from crashsev.schema.scales import Rank
from crashsev.schema.spelling import row_numbers

# In the order of `lexicon.MODES`: people's own, and those of a crash's most exposed road user.
_PEOPLE = (
    "Pedestrians",
    "Cyclists",
    "Motorcyclists",
    "E-scooter riders",
    "Van, lorry and bus occupants",
    "Car occupants",
    "Other drivers and passengers",
    "Other or not known",
)
_CRASHES = ("With a pedestrian", "With a cyclist", "With a motorcyclist", "Other crashes")
_BY_MODE = (Meaning.INVOLVES, *INJURY_COUNTS)  # The header says whose, as in `cyclists killed`.
_MOST_AGE_BANDS = 12  # A field with more levels is no set of bands.


@dataclass(frozen=True)
class Counted:
    """Entries of `ksi` people or crashes, each at a `row` of the data. `killed` are among them.

    `groups` has each entry's by aspect, such as road user. `adjusted` is the publisher's figure
    for `ksi` under a newer way of recording. If it is `by_target`, KSI is the data's own class,
    which may be deaths alone, or take in lesser injuries.
    """

    unit: str
    row: np.ndarray
    ksi: np.ndarray
    killed: np.ndarray | None
    groups: dict[str, Categories]
    adjusted: np.ndarray | None = None
    by_target: bool = False

    def __getitem__(self, chosen: np.ndarray) -> Self:
        arrays = {n: own[chosen] for n, own in vars(self).items() if isinstance(own, np.ndarray)}
        return replace(self, groups={n: own[chosen] for n, own in self.groups.items()}, **arrays)


def count(source: LoadedData, table: Table) -> list[Counted]:
    """The fullest count first. Crashes follow it if that one cannot tell road users apart."""
    data = source.data
    people = _listed(source) or _in_rows(data, table) or _in_counts(data, table)
    if people and "Road user" in people.groups:
        return [people]
    return [*filter(None, [people]), _crashes(data, table)]


def _listed(source: LoadedData) -> Counted | None:
    """By a linked table of casualties."""
    if not (listed := source.records.casualties):
        return None
    place = np.full(source.records.counts.read + 1, -1)
    place[source.records.source_rows] = np.arange(len(source.data))
    row = place[listed.row]
    is_ksi, is_killed = listed.rank >= Rank.SERIOUS, listed.rank == Rank.FATAL
    adjusted = np.where((listed.adjusted >= 0) & ~is_killed, listed.adjusted, is_ksi)
    groups = _groups(listed.mode, levels.age_bands(listed.age))
    has_adjusted = (listed.adjusted >= 0).any()
    found = Counted("people", row, is_ksi, is_killed, groups, adjusted if has_adjusted else None)
    return found[row >= 0]


def _in_rows(data: Dataset, table: Table) -> Counted | None:
    """Where each row has one person's own injury."""
    d = data.declaration
    assert data.crash is not None
    varies = len(np.unique(data.crash * data.n_classes + data.y)) > data.n_crashes
    if d.row not in ("person", "casualty") or not (varies or d.meaning(d.target) == Meaning.INJURY):
        return None
    users, vehicles = (
        [table[name] for name in d.columns(table, meaning) if not d.column(name).summary]
        for meaning in (Meaning.ROAD_USER, Meaning.VEHICLE_TYPE)
    )
    age = levels.age_bands(np.full(len(data), np.nan))
    for name in [n for n in d.columns(table, Meaning.AGE) if not d.column(n).summary][:1]:
        typed = data.without_rare_levels().inputs.get(name)
        if not isinstance(typed, Categories):
            age = levels.age_bands(casualties.ages(table[name]) if typed is None else typed)
        elif len(typed.labels) <= _MOST_AGE_BANDS:
            age = levels.banded(name, typed, d)
    groups = _groups(casualties.own_modes(users, lambda: vehicles, len(data)), age)
    adjusted = drift.adjusted_ksi(data, table)
    return Counted(
        "people", np.arange(len(data)), data.is_ksi, _fatal(data, table), groups, adjusted, True
    )


def _in_counts(data: Dataset, table: Table) -> Counted | None:
    """Where each crash's row says how many were killed, and how many seriously injured."""
    assert data.crash is not None
    first, found = np.unique(data.crash, return_index=True)[1], []
    for meaning in (Meaning.KILLED, Meaning.SERIOUSLY_INJURED):
        if not (names := data.declaration.columns(table, meaning)):
            return None
        counts = np.nan_to_num([row_numbers(table[name])[first] for name in names]).clip(0)
        # Several columns are those of each road user, which may have their total among them.
        total = counts[counts.sum(1).argmax()]
        found.append(total if (total >= counts).all() else counts.sum(0))
    return Counted("people", first, found[0] + found[1], found[0], {})


def _crashes(data: Dataset, table: Table) -> Counted:
    assert data.crash is not None
    _, first, crash = np.unique(data.crash, return_index=True, return_inverse=True)

    def worst(values: np.ndarray) -> np.ndarray:
        found = np.zeros(len(first))
        np.maximum.at(found, crash, values)
        return found

    d, mode = data.declaration, np.full(len(data), len(_CRASHES) - 1)
    for name in d.columns(
        table, Meaning.ROAD_USER, Meaning.VEHICLE_TYPE, Meaning.CRASH_TYPE, *_BY_MODE
    ):
        column, level = table[name], d.column(name).level
        if level or d.meaning(name) in _BY_MODE:
            says_yes = np.array([lexicon.is_label("yes", one) for one in text.levels(column)])
            has = (row_numbers(column) > 0) | says_yes[text.codes(column)]
            mode = np.minimum(mode, np.where(has, casualties.mode_of(level or name), NO_MODE))
        else:
            mode = np.minimum(mode, casualties.modes(column))
    exposed = Categories((NO_MODE - worst(NO_MODE - mode)).astype(int), _CRASHES)
    groups = {"Road user": exposed} if exposed.codes.min() < len(_CRASHES) - 1 else {}
    killed, adjusted = (
        None if own is None else worst(own)
        for own in (_fatal(data, table), drift.adjusted_ksi(data, table))
    )
    return Counted("crashes", first, worst(data.is_ksi), killed, groups, adjusted, True)


def _fatal(data: Dataset, table: Table) -> np.ndarray | None:
    """By the file's own labels, which a declaration may have merged into one class, KSI."""
    d = data.declaration
    for column in (table[d.target], mend(table[d.target], d.labels.get(d.target, {}))):
        if (is_fatal := casualties.ranks(column) == Rank.FATAL).any():
            return is_fatal & data.is_ksi
    return None


def _groups(mode: np.ndarray, age: Categories) -> dict[str, Categories]:
    """Those that tell somebody apart."""
    named = Categories(age.codes, tuple("Age not known" if x == UNKNOWN else x for x in age.labels))
    groups = {"Road user": Categories(mode, _PEOPLE), "Age": named}
    return {aspect: own for aspect, own in groups.items() if np.count_nonzero(own.counts()) > 1}
