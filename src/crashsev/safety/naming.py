"""What to call a place, and what stands out there."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from crashsev.data.dataset import Dataset
from crashsev.evaluation.levels import banded
from crashsev.io import text
from crashsev.io.columns import RARE, UNKNOWN, Categories
from crashsev.io.text import Table, Text
from crashsev.safety.crashes import Crashes
from crashsev.schema import lexicon, national, scales
from crashsev.schema.declaration import Declaration
from crashsev.schema.meanings import Meaning
from crashsev.schema.privacy import common_rows
from crashsev.schema.spelling import row_numbers
from crashsev.schema.values import KINDS_OF_ROAD

UNNAMED = "Unidentified road"  # The records name none, or too seldom for the name to be shown.
_JUNCTION = r" [/&] "
_CHANCE = 0.05  # That anything at all stands out in a whole list of places, if none truly does.
# To be worth acting on, a condition is in so many of a place's crashes, in at least one in so many
# of them, and so many times as common as usual.
_LEAST_CRASHES, _ONE_IN, _RATIO = 3, 5, 1.5
_SAME = 0.8  # Two conditions that share this part of their crashes are one finding.
_MOST_FINDINGS = 2  # For one place, so that they fit a cell of the table.
_SHORT_LABEL = 3  # One of so few characters, such as "Yes", says nothing without its field.
_SECOND_ROAD = 1 / 4  # One that is named less often, beside the first, is no part of the place.
# What somebody could act on at one place.
_CONDITIONS = [Meaning.ROAD_USER, Meaning.VEHICLE_TYPE, Meaning.LIGHT, Meaning.WEATHER]
_CONDITIONS += [Meaning.SURFACE, Meaning.CRASH_TYPE, Meaning.CAUSE]
_MOST_LEVELS = 40  # A field with more names things, and not conditions.


class PlaceNames:
    """From the fields that name roads and areas, in `table`, which has all the file's columns.

    A name that few crashes have may be somebody's address, and is not used.
    """

    def __init__(self, table: Table, declaration: Declaration, crash: np.ndarray) -> None:
        self.table, self.format = table, (format := national.named(declaration.format))
        varied = {name: n for name, column in table.items() if (n := text.distinct(column)) > 1}
        others = table.keys() - {field for pair in format.roads for field in pair}
        # Each by itself, as one highway's file has a single road and many that cross it.
        self.roads = [
            name
            for meaning in (Meaning.ROAD, Meaning.CROSS_ROAD)
            for name in _likeliest_names(table, declaration.columns(others, meaning))
        ]
        self.kinds = declaration.columns(varied, Meaning.ROAD_CLASS)
        self.posts = declaration.columns(varied, Meaning.MILEPOST)[:1]
        areas = declaration.columns(varied, Meaning.AREA)
        areas = [n for n in areas if n in format.areas] if format.areas else _worded(table, areas)
        self.areas = sorted(areas, key=lambda name: -varied[name])[:1]
        self.crash = crash
        self.columns = {name: self._usable(table[name]) for name in (*self.kinds, *self.areas)}
        for name in self.posts:
            is_number = ~np.isnan(row_numbers(table[name]))
            self.columns[name] = text.where(is_number, table[name], text.blanks(len(crash)))

    def __call__(self, rows: np.ndarray, roads: Sequence[str] = (), near: str = "") -> str:
        """These `roads`, or else the two that these rows name most, and their area.

        A place whose road has no name is said to be `near` one that has.
        """
        named = (road for column in self.roads_of(rows) for road in column.to_pylist() if road)
        most = Counter(named).most_common(2)
        name = " / ".join(
            roads or [road for road, count in most if count >= most[0][1] * _SECOND_ROAD]
        )
        posts = [f"post {post}" for n in self.posts if name and (post := self._commonest(n, rows))]
        kinds = (f"{UNNAMED} ({kind})" for n in self.kinds if (kind := self._commonest(n, rows)))
        name = name or next(kinds, UNNAMED) + f" near {near}" * bool(near)
        return ", ".join(filter(None, [name, *posts, self.area(rows)]))

    def area(self, rows: np.ndarray) -> str:
        """The one that these rows name most, or a blank."""
        code = next((self._commonest(area, rows) for area in self.areas), "")
        return self.format.area_names.get(code, code)

    def roads_of(self, rows: np.ndarray) -> list[Text]:
        """For each field that names a road, its name in each of these rows, or a blank."""
        return [column.take(rows) for column in self._roads]

    @cached_property
    def _roads(self) -> list[Text]:
        found = []
        for column in (self.table[name] for name in self.roads):
            # One cell may name both roads of a junction, as in "High Street / Mill Lane".
            parts = [[*re.split(_JUNCTION, cell), ""] for cell in text.levels(column)]
            for side in range(1 + any(len(own) > 2 for own in parts)):
                own = self._usable(text.text(column.indices, [one[side] for one in parts]))
                found.append(
                    text.relabel(own, lambda cell: f"Road {cell}" if cell.isdigit() else cell)
                )
        for pair in (pair for pair in self.format.roads if set(pair) <= self.table.keys()):
            both = text.joined([self.table[field] for field in pair], "|")
            found.append(text.relabel(both, self._numbered))
        return found

    def _usable(self, column: Text) -> Text:
        is_usable = common_rows(column, self.crash) & ~lexicon.missing(column)[text.codes(column)]
        kept = text.from_arrow(
            text.where(is_usable, column, text.blanks(len(column))).dictionary_decode()
        )
        return text.relabel(kept, lambda cell: " ".join(cell.split()))

    def _commonest(self, name: str, rows: np.ndarray) -> str:
        cells = filter(None, self.columns[name].take(rows).to_pylist())
        return next(iter(Counter(cells).most_common(1)), [""])[0]

    def _numbered(self, kind_and_number: str) -> str:
        kind, _, number = kind_and_number.partition("|")
        prefix = self.format.road_prefixes.get(kind)
        is_named = prefix and number.isdigit() and int(number)
        return f"{prefix}{int(number)}" + "(M)" * kind.endswith("(M)") if is_named else ""


def _likeliest_names(table: Table, roads: list[str]) -> list[str]:
    """Of columns with one meaning. Beside a long list of roads, a short one may be their kinds."""
    long = [name for name in roads if text.distinct(table[name]) > KINDS_OF_ROAD] or roads
    return _worded(table, long) or long


def _worded(table: Table, names: list[str]) -> list[str]:
    """The columns of names, as against codes: most of the values in them have a letter."""

    def is_worded(column: Text) -> bool:
        in_use = (text.counts(column) > 0) & ~text.blank_levels(column)
        return bool(text.matching(column, r"\pL")[in_use].sum() > in_use.sum() / 2)

    return [name for name in names if is_worded(table[name])]


def _is_ordinary(label: str) -> bool:
    kinds = ("ordinary", "other", "no")
    is_vague = label == RARE or scales.is_unknown(label)
    return is_vague or any(lexicon.is_label(kind, label) for kind in kinds)


class Overrepresentation:
    """Conditions that many more of a place's crashes have than the file's do."""

    def __init__(self, data: Dataset, crashes: Crashes, places: int) -> None:
        self.marks: dict[str, np.ndarray] = {}
        placed, inputs = crashes.of_row >= 0, data.without_rare_levels().inputs
        for name in data.declaration.columns(data.inputs, *_CONDITIONS):
            values, counted = inputs[name], data.declaration.column(name).level
            if counted and not isinstance(values, Categories):
                levels = Categories((values > 0).astype(int), (UNKNOWN, counted))
            elif len((levels := banded(name, values, data.declaration)).labels) > _MOST_LEVELS:
                continue
            for code, label in enumerate(levels.labels):
                if not (_is_ordinary(label) or label in self.marks):
                    has = np.bincount(crashes.of_row[placed], levels.codes[placed] == code) > 0
                    self.marks[label if len(label) > _SHORT_LABEL else f"{name}: {label}"] = has
        self.usual = np.array([has.mean() for has in self.marks.values()])
        self.level = _CHANCE / max(1, places * len(self.marks))  # Bonferroni's correction.

    def __call__(self, crashes: np.ndarray) -> str:
        found, n = np.array([has[crashes].sum() for has in self.marks.values()]), len(crashes)
        p = bdtrc(found - 1, n, self.usual)
        least = max(_LEAST_CRASHES, n / _ONE_IN)
        clear = (p < self.level) & (found >= least) & (found >= _RATIO * n * self.usual)
        labels, chosen = list(self.marks), dict[int, np.ndarray]()
        for i in [at for at in np.argsort(p, kind="stable") if clear[at]]:
            own = self.marks[labels[i]][crashes]
            # A cyclist and a pedal cycle mark much the same crashes, and are one finding.
            if len(chosen) < _MOST_FINDINGS and all(
                (own & x).sum() < _SAME * (own | x).sum() for x in chosen.values()
            ):
                chosen[i] = own
        return "; ".join(f"{labels[i]} ({found[i]} of {n})" for i in chosen)
