"""Write the report."""

from crashsev.datasets.cleaning import Ledger
from crashsev.datasets.dataset import Dataset
from crashsev.discovery.audit import Finding
from crashsev.evaluation.predictions import Predictions
from crashsev.models.card import Card
from crashsev.params import Params
from crashsev.preparation.splitting import visible
from crashsev.reporting.content import Report
from crashsev.reporting.report import write_report
from crashsev.reporting.tables import load_tables
from crashsev.stages.places import Places
from crashsev.support.files import read_json


def run(name: str, params: Params) -> None:
    places = Places(name)
    data = Dataset.load(places.encoded)
    report = Report(
        Card(**read_json(places.card)),
        Ledger.load(places.clean),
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
