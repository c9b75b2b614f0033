"""Work out where to look, what goes with severe outcomes, and where `best` is weak."""

from dataclasses import asdict

from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.loading import LoadedData
from crashsev.evaluation.explanation import explain
from crashsev.io.files import write_json
from crashsev.models.saved_model import load_model
from crashsev.pipeline.stages.places import StageFiles
from crashsev.pipeline.survey import survey
from crashsev.preprocessing.splitting import visible
from crashsev.reporting.tables import save_tables, write_tables
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    source = LoadedData(Dataset.load(places.encoded), Records.load(places.clean))
    model, test = load_model(places.model), places.train_test()[1]
    tables = survey(source[visible(source.data, params.split)])
    tables |= explain(model.ensemble, [(model.ensemble, test)], test.inputs)
    save_tables(places.explanation, tables)
    write_tables(places.reports, tables)
    write_json(places.card, asdict(model.card))
