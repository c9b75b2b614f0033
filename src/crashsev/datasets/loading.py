"""A declared data set in one call: fetch, clean and encode, in memory."""

from pathlib import Path

from crashsev.datasets.assembling import Tables
from crashsev.datasets.cleaning import Records, assembler_for, clean, read_tables
from crashsev.datasets.dataset import Dataset
from crashsev.datasets.declaration import Declaration, Paths
from crashsev.datasets.deriving import encode
from crashsev.datasets.sources import download_folder, fetch
from crashsev.reading.tables import Reader


def read_records(declaration: Declaration, own: Paths, lent: Paths | None) -> Records:
    reader = Reader(declaration.encoding)
    tables = read_tables(assembler_for(declaration), own, reader)
    records = clean(declaration, tables, read_borrowed(declaration, lent))
    records.ledger.notes += reader.notes
    return records


def read_borrowed(declaration: Declaration, lent: Paths | None) -> Tables | None:
    if not (lent and declaration.borrowed):
        return None
    return read_tables(assembler_for(declaration.borrowed), lent, Reader())


def load(declaration: Declaration, mirror: Path) -> Dataset:
    own = fetch(declaration, mirror, download_folder())
    lent = fetch(declaration.borrow, mirror, download_folder()) if declaration.borrow else None
    return encode(read_records(declaration, own, lent), declaration)
