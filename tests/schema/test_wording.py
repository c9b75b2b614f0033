"""Nothing outside schema/ depends on how a header is worded."""

import numpy as np
import pandas as pd

import crashsev
from helpers import opened, town


def linked():
    rng = np.random.default_rng(0)
    crashes = town(1500)
    crashes = crashes.assign(
        weekday=pd.to_datetime(crashes["date"]).dt.day_name(),
        weather=rng.choice(["Fine", "Rain", "Other"], 1500),
        district=np.where(crashes["latitude"] > 52.35, "North", "South"),
        road_user=rng.choice(["Cyclist", "Driver", "Pedestrian"], 1500),
        year=crashes["date"].str[:4],
        hospital=rng.choice(["None", "General"], 1500),
        surname=[f"Name{i % 400}" for i in range(1500)],
    )
    vehicles = crashes.loc[crashes.index.repeat(rng.integers(1, 3, 1500)), ["crash_id"]]
    kinds, ages = (
        rng.choice(["Car", "Van", "Bus"], len(vehicles)),
        rng.integers(17, 90, len(vehicles)),
    )
    return {"crashes": crashes, "vehicles": vehicles.assign(vehicle_type=kinds, driver_age=ages)}


def test_with_random_headers_and_declared_meanings_every_result_is_the_same(tmp_path):
    tables, rng = linked(), np.random.default_rng(1)
    headers = dict.fromkeys(name for table in tables.values() for name in table)
    random = {name: "".join(rng.choice(list("bcdfgjkqvwz"), 9)) for name in headers}
    meanings = opened(tables).data.declaration.meanings
    declared = {random[name.rpartition(": ")[2]]: meaning for name, meaning in meanings.items()}
    assert len(declared) == len(headers)
    renamed = {name: table.rename(columns=random) for name, table in tables.items()}
    settings = {"split.test_size": 0.2, "best.folds": 2}
    plain = crashsev.fit(tables, settings=settings)
    scrambled = crashsev.fit(renamed, meaning=declared, settings=settings)

    def in_plain_words(content):
        for name, stand_in in random.items():
            content = content.replace(stand_in, name)
        return content

    assert scrambled.metrics == plain.metrics
    assert all(len(plain.tables[name]) for name in ("sites", "who", "years", "odds_ratios", "shap"))
    for name, table in plain.tables.items():
        assert in_plain_words(scrambled.tables[name].to_csv()) == table.to_csv(), name
    assert in_plain_words(str(list(map(str, scrambled.findings)))) == str(
        list(map(str, plain.findings))
    )
    np.testing.assert_array_equal(
        scrambled.model.predict_proba(renamed), plain.model.predict_proba(tables)
    )
