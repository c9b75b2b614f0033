"""Decode and mend the records, and account for every row."""

from crashsev.datasets.loading import read_records
from crashsev.params import Params
from crashsev.stages.places import Places


def run(name: str, params: Params) -> None:
    places = Places(name)
    records = read_records(params.datasets[name], places.raw_files(), places.raw_files("borrowed"))
    records.save(places.clean)
    print(*records.ledger.lines(), sep="\n")
