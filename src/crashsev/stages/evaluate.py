"""Score the saved predictions."""

from crashsev.evaluation.predictions import Predictions
from crashsev.evaluation.summary import headline, summarise
from crashsev.params import Params
from crashsev.reporting.tables import save_tables, write_csvs
from crashsev.stages.places import Places
from crashsev.support.files import write_json

PLOTTED = ("roc", "precision_recall", "calibration", "training", "confusion")


def run(name: str, params: Params) -> None:
    places = Places(name)
    tables = summarise(Predictions.load(*places.predictions.values()))
    save_tables(places.evaluation, tables)
    write_json(places.metrics, headline(tables, params.split.score))
    write_csvs(places.reports / "plots", {topic: tables.pop(topic) for topic in PLOTTED})
    write_csvs(places.reports / "tables", tables)
    if params.split.score == "validation":
        print("These scores are on validation rows. The test rows were not used.")
