"""Work out where to look, what goes with severe outcomes, and where `best` is weak."""

from dataclasses import asdict

from crashsev.analysis.survey import survey
from crashsev.discovery.opening import open_declared
from crashsev.evaluation.explanation import explain
from crashsev.params import Params
from crashsev.predictor import load_model
from crashsev.preparation.splitting import visible
from crashsev.reporting.folders import write_tables
from crashsev.reporting.tables import save_tables
from crashsev.stages.places import Places
from crashsev.support.files import write_json


def run(name: str, params: Params) -> None:
    places = Places(name)
    source = open_declared(params.datasets[name], places.raw_files())
    model, test = load_model(places.model), places.train_test()[1]
    tables = survey(source[visible(source.data, params.split)])
    tables |= explain(model.ensemble, [(model.ensemble, test)], test.inputs)
    save_tables(places.explanation, tables)
    write_tables(places.reports, tables)
    write_json(places.card, asdict(model.card))
