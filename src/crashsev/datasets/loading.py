"""A declared data set in one call: fetch, clean and encode, in memory."""

from pathlib import Path

from crashsev.datasets.cleaning import Records, clean, read_tables
from crashsev.datasets.dataset import Dataset
from crashsev.datasets.declaration import Declaration, Paths
from crashsev.datasets.deriving import encode
from crashsev.datasets.sources import download_folder, fetch


def read_records(declaration: Declaration, own: Paths, lent: Paths | None) -> Records:
    lent_tables = read_tables(declaration, lent) if lent else None
    return clean(declaration, read_tables(declaration, own), lent_tables)


def load(declaration: Declaration, mirror: Path) -> Dataset:
    own = fetch(declaration, mirror, download_folder())
    lent = fetch(declaration.borrow, mirror, download_folder()) if declaration.borrow else None
    return encode(read_records(declaration, own, lent), declaration)
