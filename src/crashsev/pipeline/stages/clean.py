"""Decode and mend the records, and account for every row."""

from crashsev.data.loading import read_records
from crashsev.pipeline.stages.places import StageFiles
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    _, records = read_records(
        params.datasets[name], places.raw_files(), places.raw_files("borrowed")
    )
    records.save(places.clean)
    print(*records.counts.lines(), sep="\n")
