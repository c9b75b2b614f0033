"""Settling what every column of some tables means, and the target. Nothing is linked yet."""

from dataclasses import dataclass

from crashsev.io import text
from crashsev.io.text import Table, Tables
from crashsev.schema import coordinates, crash_keys, times
from crashsev.schema.columns import Columns, recognise
from crashsev.schema.meanings import Meaning
from crashsev.schema.national import Format
from crashsev.schema.options import DataOptions
from crashsev.schema.targets import Target, find_target, homes
from crashsev.support.errors import Question


@dataclass
class Inference:
    """`tables` are stacked and decoded. `questions` have to be answered before they can be used."""

    tables: dict[str, Table]
    columns: dict[str, Columns]
    target: Target
    questions: list[Question]
    notes: list[str]


def infer(files: Tables, format: Format, options: DataOptions) -> Inference:
    tables = {
        name: format.decode(text.stack(list(map(format.rename, own))), {})
        for name, own in files.items()
    }
    given: dict[str, dict[str, Meaning]] = {name: {} for name in tables}
    for name, meaning in options.meaning.items():
        for table, header in homes(tables, format, name):
            given[table][header] = meaning
    columns = {name: recognise(table, format, given[name]) for name, table in tables.items()}
    questions, notes = list[Question](), list[str]()
    for own in columns.values():
        questions += times.settle(own, options.timezone)
        notes += times.notes(own, options.timezone)
        try:
            notes += coordinates.settle(own, options.crs or format.crs)
        except Question as question:
            questions.append(question)
        crash_keys.settle(own)
        crash_keys.settle_parties(own)
    target = find_target(columns, format, options)
    return Inference(tables, columns, target, [*target.questions, *questions], notes)
