"""The stage that writes the report, and the table that `make` ends with."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from crashsev.auditing.findings import Finding
from crashsev.io.files import read_json
from crashsev.models.predictions import Card, Predictions
from crashsev.pipeline.stage import StageFiles, loaded, train_test
from crashsev.preprocessing.splitting import visible
from crashsev.reporting import wording
from crashsev.reporting.content import Report
from crashsev.reporting.page import write_report
from crashsev.reporting.table_files import load_tables
from crashsev.reporting.tables import markdown
from crashsev.settings.params import Params
from crashsev.settings.sections import Settings

_SHOWN = ("ksi_auc", "balanced_accuracy", "macro_f1")


def report(files: StageFiles, settings: Settings) -> None:
    source = loaded(files.explanation)
    scores, explained = (
        load_tables(f / "tables.json") for f in (files.evaluation, files.explanation)
    )
    content = Report(
        Card(**read_json(files.explanation / "card.json")),
        source.records.counts,
        source.data[visible(source.data, settings.split)],
        *train_test(files.explanation),
        predictions=Predictions.load(files.evaluation / "predictions.parquet"),
        tables=scores | explained,
        findings=[Finding(**finding) for finding in read_json(files.explanation / "findings.json")],
        command=f"dvc repro report@{files.name}",
        labels=settings.labels(),
        split=settings.split,
    )
    write_report(files.reports, content)


def summary(params: Params) -> None:
    """The leading scores, and where the reports are. DVC does not run it."""
    metrics = {name: read_json(StageFiles(name).metrics) for name in params.run}
    print(f"\nOn the {params.split.score} rows of one split:\n\n{headline_table(metrics, params)}")
    for name in params.run:
        print(f"The report on {name} is {StageFiles(name).reports / 'report.html'}")


def headline_table(metrics: Mapping[str, Any], params: Params) -> str:
    """`best`, beside the paper's method and the baseline, from each data set's metrics file."""
    rows = []
    for name, content in metrics.items():
        found, d = content.get("validation", content), params.declaration(name)
        own = params.bilstm.network if d.paper_model == "bilstm" else "paper"
        runs = {
            "majority": ("majority", "none"),
            f"{d.paper_model if own == 'paper' else own}, {d.paper}": (d.paper_model, d.paper),
            "best": ("best", params.best.resampler),
        }
        for label, (model, resampler) in runs.items():
            if scores := found.get(model, {}).get(resampler):
                shown = {wording.heading(metric): scores[metric] for metric in _SHOWN}
                rows.append({"Data": name, "Model": label, **shown})
    return markdown(pd.DataFrame(rows), padded=True)
