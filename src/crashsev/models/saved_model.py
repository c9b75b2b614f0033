"""A saved model: raw crash records in, checked probabilities out."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from itertools import starmap
from pathlib import Path
from typing import Any, Self

import numpy as np

from crashsev.data import cleaning, deriving
from crashsev.data.assembling import conform
from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.new_rows import NewFile, NewRows, NewSource
from crashsev.io import text
from crashsev.io.archives import sha256
from crashsev.io.columns import Inputs, take
from crashsev.io.files import replacing
from crashsev.io.headers import find_header, headers_of
from crashsev.io.text import Table
from crashsev.models import overlap, storage
from crashsev.models.ensemble import Ensemble
from crashsev.models.input_checks import InputChecks
from crashsev.models.predictions import Card
from crashsev.models.recalibration import recalibrated
from crashsev.models.seen import Seen, find_seen
from crashsev.models.usual import Usual
from crashsev.schema.declaration import Declaration
from crashsev.settings.sections import Rule
from crashsev.support.errors import InputError, counted, quoted
from crashsev.support.parallel import one_ahead
from crashsev.support.progress import doing

MODEL_FILE = "model.zip"
_LIBRARIES = ("crashsev", "lightgbm", "numpy", "scikit-learn")
_NO_CRASH, _OUTSIDE = "totals, units or no inputs", "outside --only"


@dataclass
class Scored:
    """A batch as it was in its file, and assembled. The rest is of the rows that are `scored`."""

    raw: Table
    assembled: Table
    scored: np.ndarray
    inputs: Inputs
    probabilities: np.ndarray


@dataclass
class Unseen:
    """Labelled rows that are new to a model, with their text. `in_doubt` of them may not be."""

    rows: Dataset
    records: Table
    left_out: int
    in_doubt: int


@dataclass(frozen=True, repr=False)
class Model:
    """`best`, with the declaration that turns raw rows into its inputs.

    Its methods take a raw data frame, a dict of them, or the paths of files, folders or zips. A
    linked table can also be given by its name, as in ``vehicles=frame``. `unknown` lists columns
    to score without.

    Attributes
    ----------
    classes : list of str
        Least severe first, as in the columns of `predict_proba`.
    inputs : list of str
        The columns that it reads.

    Examples
    --------
    >>> import crashsev
    >>> crashsev.fit("simulated", settings={"best.candidates": ["ridge"]}).model
    <Model of 'severity' (Slight < Serious < Fatal) from 11 columns: ridge>
    """

    declaration: Declaration
    ensemble: Ensemble
    data_sha256: dict[str, str]
    usual: Usual
    seen: list[Seen]
    sketches: list[list[int]] | None = None  # In place of its training rows, before format 3.
    libraries: dict[str, str] = field(default_factory=lambda: {n: version(n) for n in _LIBRARIES})

    @classmethod
    def of(
        cls, ensemble: Ensemble, train: Dataset, records: Records, borrowed: Dataset | None
    ) -> Self:
        """`records` are all those of the data set, which `train` and `borrowed` are rows of."""
        seen = [Seen.of(train, records.table)]
        if borrowed and records.borrowed:
            seen.append(Seen.of(borrowed, records.borrowed.table))
        return cls(train.declaration, ensemble, records.sha256, Usual.of(train), seen)

    @property
    def classes(self) -> list[str]:
        """Least severe first, as in the columns of `predict_proba`."""
        return self.declaration.classes

    @property
    def inputs(self) -> list[str]:
        """The columns that it reads."""
        return list(self.declaration.inputs)

    @property
    def card(self) -> Card:
        """What a report says of it."""
        best = self.ensemble
        return Card(best.members, best.rule, best.recall_floor, self.libraries, self.data_sha256)

    def __repr__(self) -> str:
        return (
            f"<Model of {self.declaration.target!r} ({' < '.join(self.classes)}) from "
            f"{len(self.inputs)} columns: {', '.join(self.ensemble.members)}>"
        )

    def predict_proba(
        self, rows: NewSource, *, unknown: Sequence[str] = (), **parties: NewSource
    ) -> np.ndarray:
        """Each row's calibrated probabilities, or NaN for a row that is not one of the model's.

        Each file is checked by itself. A warning counts the values that were scored as unknown, or
        names a column with clearly more blanks, or more of one value, than in training.
        """
        pieces, notes = [], list[str]()
        for batch in self.score(self.new_rows(rows, parties, unknown), notes):
            pieces.append(np.full((len(batch.scored), len(self.classes)), np.nan))
            pieces[-1][batch.scored] = batch.probabilities
        _warn(notes)
        return np.concatenate(pieces)

    def predict(
        self,
        rows: NewSource,
        rule: Rule | None = None,
        *,
        unknown: Sequence[str] = (),
        **parties: NewSource,
    ) -> np.ndarray:
        """Each row's class, under the model's own decision rule or this one."""
        if rule is not None and rule not in self.ensemble.rules:
            raise InputError(f"rule should be one of {quoted(self.ensemble.rules)}, not {rule!r}")
        p = self.predict_proba(rows, unknown=unknown, **parties)
        return np.where(
            np.isnan(p[:, 0]), "", np.array(self.classes)[self.ensemble.decide(p, rule)]
        )

    def recalibrate(
        self, rows: NewSource, *, unknown: Sequence[str] = (), **parties: NewSource
    ) -> Self:
        """A copy whose calibration and rules are refitted on newer rows, with their target.

        Rows that the model has seen are left out, with a warning.
        """
        notes: list[str] = []
        recent = self.unseen(self.new_rows(rows, parties, unknown), notes)
        if recent.left_out:
            notes.append(f"left out {counted(recent.left_out)} that the model has seen")
        _warn(notes)
        return self.recalibrated(recent)

    def recalibrated(self, recent: Unseen) -> Self:
        ensemble = recalibrated(self.ensemble, recent.rows)
        seen = [*self.seen, Seen.of(recent.rows, recent.records)]
        return replace(self, ensemble=ensemble, seen=seen)

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> None:
        """Write model.zip in this folder. Only `force` replaces another model."""
        about = {
            "classes": self.classes,
            "inputs": self.inputs,
            "data_sha256": self.data_sha256,
            "sketches": self.sketches,
            "libraries": self.libraries,
            "declaration": self.declaration.without_paths().model_dump(mode="json"),
        }
        content = {"ensemble": self.ensemble, "usual": self.usual, "seen": self.seen}
        path = Path(folder, MODEL_FILE)
        with replacing(path) as scratch:
            storage.save(scratch, content, about)
            if path.exists() and not force and path.read_bytes() != scratch.read_bytes():
                raise InputError(
                    f"{folder} holds another model. Choose another, or give --force (force=True)."
                )

    def new_rows(
        self, rows: NewSource, parties: Any, unknown: Sequence[str], **options: Any
    ) -> NewRows:
        """A column in `unknown` also stands for every summary of it."""
        d, waived = self.declaration, list[str]()
        for name in [unknown] if isinstance(unknown, str) else unknown:
            made = {one: d.column(one) for one in d.inputs}
            summaries = [
                one for one, o in made.items() if o.table and find_header([o.source], name)
            ]
            waived += summaries or headers_of(d.inputs, [name])
        return NewRows(d, rows, parties, waived, **options)

    def score(self, rows: NewRows, notes: list[str], extra: Iterable[str] = ()) -> Iterator[Scored]:
        """By the training rows' own path. It refuses, or adds to `notes`, only at the end."""
        d, checks = self.declaration, self._input_checks(rows)
        skipped = {_NO_CRASH: Counter[NewFile](), _OUTSIDE: Counter[NewFile]()}

        def prepared(
            file: NewFile, raw: Table, assembled: Table
        ) -> tuple[Table, Table, np.ndarray, Inputs]:
            with file.blamed():
                table = conform(d, assembled, d.inputs, d.only)
            outside = np.zeros(text.n_rows(table), bool)
            for name in d.only.keys() & table.keys():
                outside |= ~text.is_among(table[name], d.only[name])
            empty = cleaning.holds_no_crash(table, d) & ~outside
            for reason, these in zip(skipped, (empty, outside)):
                skipped[reason][file] += int(these.sum())
            table = text.take(table, scored := ~(empty | outside))
            inputs = checks.without_codes(deriving.derive(table, d))
            checks.see(file, table, inputs)
            doing(f"Scoring, at row {checks.rows:,}")
            return raw, assembled, scored, inputs

        batches = starmap(prepared, rows.batches(extra))
        for raw, assembled, scored, inputs in batches if rows.is_a_frame else one_ahead(batches):
            yield Scored(raw, assembled, scored, inputs, self.ensemble.predict_proba(inputs))
        for file, tally in checks.tallies.items():
            reason = max(skipped, key=lambda reason: skipped[reason][file])
            # One file of several may rightly have no row within --only.
            if not tally.rows and (reason == _NO_CRASH or not checks.rows):
                raise InputError(file.about(f"no row can be scored ({reason})"))
        notes += [*rows.notes(), *checks.conclude()]
        for reason, counts in skipped.items():
            if counts.total():
                notes.append(f"no score for {counted(counts.total())}: {reason}")

    def unseen(self, rows: NewRows, notes: list[str]) -> Unseen:
        """The rows with a class that it has not seen, checked as those to score are."""
        doing("Reading and scoring the records")
        given = rows.labelled()
        records = given.records
        if not records.counts.kept:
            raise InputError(f"no row has a class: {'; '.join(records.counts.lines())}")
        found = find_seen(self.seen, deriving.typed(records), records.table, not rows.unknown)
        if found.seen.all():
            raise InputError(
                f"no row is left: the model has seen all {len(found.seen):,}, in training or "
                "recalibration. Give it later crashes."
            )
        # Grouped only now, so that the rows that are left out change no figure.
        records = records[~found.seen]
        data, checks = deriving.encode(records), self._input_checks(rows)
        data = replace(data, inputs=checks.without_codes(data.inputs))
        for file, own in given.by_file(records):
            checks.see(file, text.take(records.table, own), take(data.inputs, own))
        found.too_good |= self._was_sketched(rows, data)
        notes += [*records.counts.lines()[1:], *checks.conclude(), *found.notes()]
        return Unseen(data, records.table, int(found.seen.sum()), int(found.in_doubt.sum()))

    def _was_sketched(self, rows: NewRows, data: Dataset) -> bool:
        """Whether a model from before format 3 was fitted on some of them."""
        if self.sketches is None:
            return False
        is_same_file = set(map(sha256, rows.paths)) & set(self.data_sha256.values())
        return bool(is_same_file) or overlap.includes(data, self.sketches)

    def _input_checks(self, rows: NewRows) -> InputChecks:
        return InputChecks(self.declaration, self.ensemble, self.usual, rows.unknown)


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Open the model that `crashsev fit` or the pipeline saved. It runs no code from the file.

    Parameters
    ----------
    folder : path
        The folder that holds model.zip, in this or any earlier format.

    Returns
    -------
    Model

    Examples
    --------
    >>> import crashsev, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     crashsev.fit("simulated", settings={"best.candidates": ["ridge"]}).model.save(folder)
    ...     load_model(folder).classes
    ['Slight', 'Serious', 'Fatal']
    """
    path = Path(folder, MODEL_FILE)
    if not path.is_file():
        raise InputError(f"there is no model in {folder}: {MODEL_FILE} is missing")
    content, about = storage.load(path)
    match content, about:
        case (
            {"ensemble": Ensemble() as ensemble, "usual": Usual() as usual, "seen": list(seen)},
            {"declaration": declared, "data_sha256": sums, "libraries": libraries},
        ) if all(isinstance(one, Seen) for one in seen):
            declaration = Declaration.parse(declared, str(path))
            return Model(declaration, ensemble, sums, usual, seen, about.get("sketches"), libraries)
    raise InputError(f"{path} is not a crashsev model")
