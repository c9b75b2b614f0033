"""Score the saved predictions."""

from crashsev.evaluation.summary import headline, summarise
from crashsev.io.files import write_json
from crashsev.models.predictions import Predictions
from crashsev.pipeline.stages.places import StageFiles
from crashsev.reporting.tables import save_tables, write_tables
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    tables = summarise(Predictions.load(*places.predictions.values()))
    save_tables(places.evaluation, tables)
    write_json(places.metrics, headline(tables, params.split.score))
    write_tables(places.reports, tables)
    if params.split.score == "validation":
        print("These scores are on validation rows. The test rows were not used.")
