"""Score the saved predictions."""

from crashsev.evaluation.predictions import Predictions
from crashsev.evaluation.summary import headline, summarise
from crashsev.params import Params
from crashsev.reporting.folders import write_tables
from crashsev.reporting.tables import save_tables
from crashsev.stages.places import Places
from crashsev.support.files import write_json


def run(name: str, params: Params) -> None:
    places = Places(name)
    tables = summarise(Predictions.load(*places.predictions.values()))
    save_tables(places.evaluation, tables)
    write_json(places.metrics, headline(tables, params.split.score))
    write_tables(places.reports, tables)
    if params.split.score == "validation":
        print("These scores are on validation rows. The test rows were not used.")
