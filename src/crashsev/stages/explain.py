"""Work out what goes with severe outcomes, and where `best` is weak."""

from crashsev.evaluation.explanation import explain
from crashsev.params import Params
from crashsev.predictor import load_model
from crashsev.reporting.tables import save_tables, write_csvs
from crashsev.stages.places import Places


def run(name: str, params: Params) -> None:
    places = Places(name)
    train, test = places.train_test()
    tables = explain(train, [(load_model(places.model).ensemble, test)])
    save_tables(places.explanation, tables)
    write_csvs(places.reports / "explanations", tables)
