"""What the records show and how the model behaves on them: the stages `audit` and `explain`."""

from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd

from crashsev.auditing import findings
from crashsev.auditing.leaks import screen
from crashsev.data.loaded import LoadedData
from crashsev.effects.tables import effects
from crashsev.evaluation import explanation
from crashsev.io.files import write_json
from crashsev.models.ensemble import Ensemble, Trial
from crashsev.models.saved_model import load_model
from crashsev.pipeline.stage import StageFiles, hand_on, loaded, train_test
from crashsev.preprocessing.splitting import visible
from crashsev.reporting.table_files import save_tables, write_tables
from crashsev.safety import tallies
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.plan import plan
from crashsev.safety.years import Years
from crashsev.settings.sections import Settings
from crashsev.support.parallel import blas_threads_for
from crashsev.support.progress import doing


def audit(files: StageFiles, settings: Settings) -> None:
    """Look for reasons why a score on the data set may mislead."""
    source = loaded(files.split)
    seen = source[visible(source.data, settings.split)]
    found = findings.audit(seen, screen(seen.data))
    hand_on(files.split, files.audit)
    write_json(files.audit / "findings.json", list(map(asdict, found)))


def explain(files: StageFiles, settings: Settings) -> None:
    model, test = load_model(files.model), train_test(files.audit)[1]
    source = loaded(files.audit)
    tables = explanations(source, model.ensemble, [(model.ensemble, test)])
    seen = source[visible(source.data, settings.split)]
    with blas_threads_for(len(seen.data)):
        tables |= effects(seen.data.without_rare_levels()) | describe(seen)
    hand_on(files.audit, files.explanation, "raw.parquet")
    save_tables(files.explanation / "tables.json", tables)
    write_json(files.explanation / "card.json", asdict(model.card))
    write_tables(files.reports, tables)


def explanations(
    source: LoadedData, best: Ensemble, trials: Sequence[Trial]
) -> dict[str, pd.DataFrame]:
    """What `best` leans on, and where it is weak."""
    doing("Explaining the model")
    tables = explanation.explain(best, trials, source.data.without_rare_levels().inputs)
    tables["shap"] = _with_keys(tables["shap"], source)
    return tables


def _with_keys(shap: pd.DataFrame, source: LoadedData) -> pd.DataFrame:
    """With each case's row in the target's table, counted from 1, and its reference numbers."""
    rows, table = shap["row"].to_numpy(), source.every_column()
    keys = {name: table[name].take(rows).to_pylist() for name in source.reference_columns()}
    keys = {f"{name} (key)" if name in shap else name: cells for name, cells in keys.items()}
    numbered = shap.assign(row=source.records.source_rows[rows] + 1)
    return pd.concat([numbered, pd.DataFrame(keys, shap.index)], axis=1)


def describe(source: LoadedData, roads: CentreLines | None = None) -> dict[str, pd.DataFrame]:
    """What a report says of the records themselves, apart from their effects."""
    doing("Ranking places and conditions")
    data, table = source.data.without_rare_levels(), source.every_column()
    years = Years.of(source.data, table)
    tables = {
        "ksi_rates": pd.DataFrame(tallies.rates(data)),
        "who": pd.DataFrame(tallies.who(data, years)),
        "years": pd.DataFrame(tallies.years(data, table, years)),
        "not_inputs": pd.DataFrame(_not_inputs(source).items(), columns=["column", "reason"]),
    }
    return tables | plan(source, table, years, roads)


def _not_inputs(source: LoadedData) -> dict[str, str]:
    d = source.data.declaration
    reasons = dict.fromkeys(source.records.raw, "it was not chosen as an input")
    reasons |= dict.fromkeys(d.coordinates or (), "it only places the crash on the map")
    reasons |= dict.fromkeys([*d.moment, *d.group], "it only tells which rows share a crash")
    reasons |= d.left_out | {d.target: "it is the severity itself"}
    return {name: reason for name, reason in reasons.items() if name not in d.inputs}
