"""The stages from a data set's files to its training rows and test rows."""

import shutil

import numpy as np

from crashsev.data import counting, deriving, sources
from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.loading import read_records
from crashsev.io.archives import open_file
from crashsev.io.files import replacing
from crashsev.pipeline.stage import StageFiles
from crashsev.preprocessing import splitting
from crashsev.settings.params import Params


def fetch(files: StageFiles, params: Params) -> None:
    """Copy the data set's files into the project."""
    declaration, mirror = params.datasets[files.name], sources.mirror_folder(params.mirror)
    found = {"own": sources.fetch_pinned(declaration, mirror)}
    if declaration.borrow:
        found["borrowed"] = sources.fetch(declaration.borrow, mirror, sources.download_folder())
    for whose, tables in found.items():
        for table, paths in tables.items():
            for index, path in enumerate(paths):
                copy = files.raw / whose / table / f"{index:03}" / path.name
                with open_file(path) as own, replacing(copy) as scratch, scratch.open("wb") as out:
                    shutil.copyfileobj(own, out)


def clean(files: StageFiles, params: Params) -> None:
    """Decode and mend the records, and account for every row."""
    declaration = params.datasets[files.name]
    records = read_records(declaration, files.raw_files(), files.raw_files("borrowed"))
    records.save(files.clean)
    print(*records.counts.lines(), sep="\n")


def encode(files: StageFiles, params: Params) -> None:
    """Type the columns and find each row's crash. The records go along, for the report."""
    data = deriving.encode(Records.load(files.clean))
    data.save(files.encoded)
    print(counting.in_words(data))
    shutil.copytree(files.clean, files.encoded / "records", dirs_exist_ok=True)


def split(files: StageFiles, params: Params) -> None:
    """Set the test rows aside. The folder holds all the data, and which rows are on each side."""
    train, test = splitting.split(Dataset.load(files.encoded), params.split)
    shutil.copytree(files.encoded, files.split, dirs_exist_ok=True)
    np.savez_compressed(files.split / "rows.npz", train=train, test=test)
    print(f"{len(train):,} training rows, {len(test):,} {params.split.score} rows")
