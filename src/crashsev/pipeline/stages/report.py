"""Write the report."""

from crashsev.auditing.findings import Finding
from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.io.files import read_json
from crashsev.models.predictions import Card, Predictions
from crashsev.pipeline.stages.places import StageFiles
from crashsev.preprocessing.splitting import visible
from crashsev.reporting.content import Report
from crashsev.reporting.page import write_report
from crashsev.reporting.tables import load_tables
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    data = Dataset.load(places.encoded)
    report = Report(
        Card(**read_json(places.card)),
        Records.load(places.clean).counts,
        data[visible(data, params.split)],
        *places.train_test(),
        predictions=Predictions.load(*places.predictions.values()),
        tables=load_tables(places.evaluation) | load_tables(places.explanation),
        findings=[Finding(**finding) for finding in read_json(places.audit)],
        command=f"dvc repro report@{name}",
        labels=params.labels(),
        split=params.split,
    )
    write_report(places.reports, report)
