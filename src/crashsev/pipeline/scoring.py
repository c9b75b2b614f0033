"""The stage that scores the saved predictions."""

from typing import Any

from crashsev.evaluation.summary import headline, summarise
from crashsev.io.files import write_json
from crashsev.models.predictions import Predictions
from crashsev.pipeline.stage import StageFiles
from crashsev.reporting.table_files import save_tables, write_tables
from crashsev.settings.sections import Settings


def evaluate(files: StageFiles, settings: Settings) -> None:
    predictions = Predictions.load(*files.predictions.values())
    tables, scored_on = summarise(predictions), settings.split.score
    predictions.save(files.evaluation / "predictions.parquet")
    save_tables(files.evaluation / "tables.json", tables)
    write_tables(files.reports, tables)
    scores = headline(tables)
    write_json(files.metrics, _labelled(scores, scored_on))
    # The first columns of `dvc exp show`. Each model's last run is under the last resampler.
    column = f"{files.name}_auc" if scored_on == "test" else f"{files.name}_{scored_on}_auc"
    leading = {
        model: {column: list(scores[model].values())[-1]["ksi_auc"]} for model in ("best", "bilstm")
    }
    write_json(files.headline, leading)
    if scored_on == "validation":
        print("These scores are on validation rows. The test rows were not used.")


def _labelled(scores: dict[str, Any], scored_on: str) -> dict[str, Any]:
    """Validation scores have keys of their own, so DVC never sets them beside test scores."""
    return scores if scored_on == "test" else {"scored_on": scored_on, scored_on: scores}
