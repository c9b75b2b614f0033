"""Linked tables of an authority that nobody has described, and of the national formats."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crashsev
from crashsev.io.files import read_yaml
from crashsev.io.reader import read_table
from crashsev.schema import national
from crashsev.support.errors import InputError
from helpers import QUICKLY, SMALL_NETWORK, cells, cli, opened, run_stages, town

SCALE = np.array(["Leicht", "Schwer", "Getötet"])


def tables(n=1200, seed=0):
    """Motorcycles and high speed limits make injuries worse. A crash is as bad as its worst."""
    rng = np.random.default_rng(seed)
    crashes = pd.DataFrame(
        {"Vorgang": np.arange(n) + 700_000, "Tempo limit": rng.choice([30, 50, 100], n)}
    )
    crash = np.repeat(np.arange(n), rng.integers(1, 4, n))
    vehicles = pd.DataFrame(
        {"UN_KEY": crash + 700_000, "Art": rng.choice(["Pkw", "Krad", "Lkw"], len(crash))}
    )
    vehicles.insert(1, "Fahrzeug Nr", vehicles.groupby("UN_KEY").cumcount() + 1)
    own = np.repeat(np.arange(len(crash)), rng.integers(1, 3, len(crash)))
    people = (
        vehicles.iloc[own, :2].reset_index(drop=True).set_axis(["Vorgang", "FAHRZEUG_REF"], axis=1)
    )
    people["Person Nr"], people["Alter"] = (
        people.groupby("Vorgang").cumcount() + 1,
        rng.integers(18, 80, len(own)),
    )
    risk = (
        2.5 * (vehicles["Art"].to_numpy()[own] == "Krad")
        + crashes["Tempo limit"].to_numpy()[crash[own]] / 50
    )
    hurt = np.digitize(risk + rng.logistic(size=len(own)), [5, 7])
    people["Verletzung"] = SCALE[hurt]
    crashes["Unfallschwere"] = SCALE[pd.Series(hurt).groupby(crash[own]).max()]
    return {"Unfaelle": crashes, "Fahrzeuge": vehicles, "Personen": people}


def write(folder, made, year=""):
    folder.mkdir(exist_ok=True)
    for name, table in made.items():
        table.to_csv(folder / f"{name}{year}.csv", index=False, sep=";")
    return folder


def test_a_person_gets_their_own_crash_and_vehicle():
    made = tables()
    source = opened(made, target="Verletzung")
    d = source.data.declaration
    assert [(link.table, link.on, link.many) for link in d.links] == [
        ("Unfaelle", {"Vorgang": "Vorgang"}, False),
        ("Fahrzeuge", {"Vorgang": "UN_KEY", "FAHRZEUG_REF": "Fahrzeug Nr"}, False),
    ]
    expected = made["Personen"].merge(
        made["Fahrzeuge"], left_on=["Vorgang", "FAHRZEUG_REF"], right_on=["UN_KEY", "Fahrzeug Nr"]
    )
    assert cells(source.records.table)["Fahrzeuge: Art"] == expected["Art"].tolist()
    assert (d.row, d.group, d.key) == ("person", ["Vorgang"], ["Vorgang", "Person Nr"])
    assert not {"Person Nr", "FAHRZEUG_REF"} & d.inputs.keys()
    assert (
        "Unfaelle: Unfallschwere"
        not in crashsev.fit(made, target="Verletzung", settings=QUICKLY).model.inputs
    )


def test_a_crash_s_parties_are_summarised_without_their_injuries_or_order():
    made = tables()
    data = opened(made).data
    by_crash = made["Fahrzeuge"].groupby("UN_KEY")["Art"]
    assert (
        data.inputs["Fahrzeuge: Art = Krad"].tolist()
        == by_crash.agg(lambda a: sum(a == "Krad")).tolist()
    )
    assert (
        data.inputs["Personen: Alter (max)"].tolist()
        == made["Personen"].groupby("Vorgang")["Alter"].max().tolist()
    )
    altered = {
        name: made[name].sample(frac=1, random_state=0) for name in ("Fahrzeuge", "Personen")
    }
    altered["Personen"]["Verletzung"] = altered["Personen"]["Verletzung"].to_numpy()[::-1]
    other = opened(made | altered).data
    assert other.inputs.keys() == data.inputs.keys()
    for name, values in data.inputs.items():
        np.testing.assert_array_equal(other.inputs[name], values, name)


def test_a_table_of_the_injured_alone_is_left_out_whole():
    made = tables()
    made["Personen"] = made["Personen"].query("Verletzung != 'Leicht'")
    result = crashsev.fit(made, target="Unfallschwere", settings=QUICKLY)
    assert not [name for name in result.model.inputs if name.startswith("Personen")]
    assert 0.65 < result.metrics["best"]["none"]["ksi_auc"] < 0.9


@pytest.mark.parametrize("key", ["crash_id", "gehört zu"])
def test_each_table_s_own_serial_number_is_not_taken_for_the_link(key):
    made = tables()
    crashes = (
        made["Unfaelle"].rename(columns={"Vorgang": "id"}).assign(id=lambda t: t["id"] - 699_999)
    )
    vehicles = made["Fahrzeuge"].rename(columns={"UN_KEY": "crash_id"})
    vehicles = vehicles.assign(crash_id=vehicles["crash_id"] - 699_999, id=vehicles.index + 1)
    named = vehicles.rename(columns={"crash_id": key})
    (link,) = opened({"crashes": crashes, "vehicles": named}).data.declaration.links
    assert (link.on, link.many) == ({"id": key}, True)
    with pytest.raises(InputError, match="shares no key"):
        opened({"crashes": crashes, "vehicles": vehicles.drop(columns="crash_id")})


@given(st.permutations(["Unfaelle", "Fahrzeuge", "Personen"]), st.sampled_from(["id", "crash_id"]))
def test_one_name_for_the_key_in_every_table_links_them_in_any_order(order, key):
    made = {n: t.rename(columns={"Vorgang": key, "UN_KEY": key}) for n, t in tables(200).items()}
    d = opened({name: made[name] for name in order}, target="Verletzung").data.declaration
    assert d.group == [key]
    assert {next(iter(link.on)) for link in d.links} == {key}


def test_people_who_know_only_their_vehicle_reach_its_crash(tmp_path):
    made = tables()
    expected = opened(made).data.inputs["Personen: Alter (max)"]
    vehicles = made["Fahrzeuge"].assign(FzgID=lambda t: t.index + 5_000_000)
    people = made["Personen"].merge(
        vehicles.set_axis(["Vorgang", "FAHRZEUG_REF", "Art", "FzgID"], axis=1)
    )
    made |= {"Fahrzeuge": vehicles, "Personen": people[["FzgID", "Alter", "Verletzung"]]}
    np.testing.assert_array_equal(opened(made).data.inputs["Personen: Alter (max)"], expected)
    model = crashsev.fit(folder := write(tmp_path / "a", made), settings=QUICKLY).model
    assert len(model.predict(folder)) == len(expected)


def test_ids_that_start_again_each_year_do_not_make_crashes_into_people():
    years = [
        tables(300, year)["Unfaelle"].assign(Datum=pd.date_range(f"{year}-01-01", periods=300))
        for year in (2020, 2021)
    ]
    data = opened(pd.concat(years).rename(columns={"Vorgang": "Unfall Nr"})).data
    assert (data.declaration.row, data.declaration.key) == ("crash", ["Unfall Nr", "Datum"])
    assert len(set(data.groups)) == 600


def test_a_workbook_s_like_sheets_are_stacked_and_the_others_are_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for year in (2020, 2021):
            rows = tables(300, year)["Unfaelle"]
            rows.iloc[:, :: 1 if year % 2 else -1].to_excel(book, sheet_name=str(year), index=False)
        tables(20)["Fahrzeuge"].to_excel(book, sheet_name="Fahrzeuge", index=False)
    source = opened(tmp_path / "a.xlsx")
    assert (len(source.data), source.data.n_classes) == (600, 3)
    assert "not 'Fahrzeuge'" in source.records.counts.notes[0]


def test_orphans_are_counted_and_broken_keys_are_errors():
    made = tables()
    crashes, people = made["Unfaelle"], made["Personen"]
    notes = opened({"a": crashes[10:], "b": people}, target="Verletzung").records.counts.notes
    assert notes == [f"{(people['Vorgang'] < 700_010).sum()} rows with no match in a"]
    notes = opened({"a": crashes[10:], "b": people}).records.counts.notes
    assert notes[0].startswith(f"{(people['Vorgang'] < 700_010).sum()} rows of b not used")
    twice = pd.concat([crashes, crashes[:1].assign(**{"Tempo limit": 130})])
    with pytest.raises(InputError, match=r"'Vorgang' is not a key of the table 'a'.*'700000'"):
        opened({"a": twice, "b": people}, target="Verletzung")
    with pytest.raises(InputError, match="'weather' shares no key"):
        opened(made | {"weather": pd.DataFrame({"month": range(12), "rain": range(12)})})


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    """Two years whose ids start again, and a model of them."""
    folder = tmp_path_factory.mktemp("years")
    for seed, year in enumerate(("_2020", "_2021")):
        write(folder / "data", tables(700, seed), year)
    cli("fit", folder / "data", "--out", folder / "model", "-S", "split.test_size=0.2")
    return folder


def test_a_year_that_lacks_a_file_does_not_get_another_year_s_parties(years, tmp_path):
    files = [path for path in (years / "data").iterdir() if path.name != "Personen_2020.csv"]
    for command in (["fit"], ["predict", years / "model"]):
        refusal = cli(*command, *files, "--out", tmp_path / "p.csv", code=1)
        assert "'Personen' has no file for 2020" in refusal


def test_years_are_linked_each_on_its_own_from_files_a_folder_or_a_zip(years):
    with zipfile.ZipFile(years / "all.zip", "w") as archive:
        for path in (years / "data").iterdir():
            archive.write(path, f"export/{path.name}")
    parts = [opened(tables(700, seed)).data for seed in range(2)]
    for source in (
        years / "data",
        years / "all.zip",
        sorted((years / "data").iterdir(), reverse=True),
    ):
        data = opened(source).data
        assert data.crash.max() + 1 == 1400
        expected = np.concatenate([part.inputs["Fahrzeuge: Art = Krad"] for part in parts])
        np.testing.assert_array_equal(data.inputs["Fahrzeuge: Art = Krad"], expected)


def test_predict_and_evaluate_tell_the_tables_apart_by_their_columns(years, tmp_path):
    made, model = tables(300, seed=9), years / "model"
    write(tmp_path / "new", {f"export {i}": table for i, table in enumerate(made.values())})
    cli("predict", model, tmp_path / "new", "--out", tmp_path / "p.csv")
    scored = pd.read_csv(tmp_path / "p.csv")
    assert scored["Vorgang"].tolist() == made["Unfaelle"]["Vorgang"].tolist()
    p = crashsev.load_model(model).predict_proba(made.pop("Unfaelle"), **made)
    np.testing.assert_allclose(scored["p_ksi"], 1 - p[:, 0], atol=1e-7)
    assert json.loads(cli("evaluate", model, tmp_path / "new", "--json"))["ksi_auc"] > 0.7
    assert "1,400 rows" in cli("predict", model, years / "data", "--out", tmp_path / "p.csv")
    alone = cli(
        "predict", model, tmp_path / "new/export 0.csv", "--out", tmp_path / "p.csv", code=1
    )
    assert "needs the tables of 'Fahrzeuge', 'Personen'" in alone


def test_the_links_are_in_the_declaration_which_joins_the_pipeline(years, tmp_path):
    declared = {"run": ["mine"], "datasets": {"mine": read_yaml(years / "model/dataset.yaml")}}
    quick = SMALL_NETWORK | {"resamplers": ["none"], "classical": {"models": []}}
    stages = "fetch clean encode split resample train_classical train_bilstm train_best evaluate"
    run_stages(tmp_path, quick | declared, [*stages.split(), "audit", "explain"])
    made, by_fit = (
        json.loads(path.read_text())
        for path in (tmp_path / "metrics/mine.json", years / "model/metrics.json")
    )
    assert made["best"] == by_fit["best"]


def coded(name, n=900):
    """Made-up tables in a national format, with each field's first codes."""
    format, rng = national.named(name), np.random.default_rng(0)
    made = {}
    for table, spec in format.tables.items():
        copies = len(spec.key)
        keys = {spec.key[0]: np.repeat(np.arange(n) + 10_000, min(copies, 2))}
        keys |= {key: np.tile([1, 2], n) for key in spec.key[1:]}
        rows = len(keys[spec.key[0]])
        fields = {*spec.has, *format.signature} - {
            key for t in format.tables.values() for key in t.key
        }
        own = (
            fields if name != "baac" else set(spec.has) | ({"grav"} if table == "people" else set())
        )
        made[table] = pd.DataFrame(
            keys | {f: rng.choice([*format.book.get(f, "1234")][:4], rows) for f in sorted(own)}
        )
    return made


def test_baac_s_four_tables_need_no_option():
    made = coded("baac")
    made["crashes"] = made["crashes"].assign(
        an=2022,
        mois=3,
        jour=9 + np.arange(900) % 9,
        hrmn=["07:15", "18:40"] * 450,
        lat=["48,85", "45,76"] * 450,
        long=["2,35", "4,84"] * 450,
    )
    made["crashes"] = made["crashes"].rename(columns={"num_acc": "Accident_Id"})
    made["places"] = pd.concat([made["places"], made["places"][:50].assign(catr="4")])
    data = opened(made).data
    assert (data.declaration.format, data.declaration.ksi) == ("baac", "Hospitalised")
    assert {"lum", "own_vehicle", "catr"} <= data.inputs.keys()
    assert not any(label.isdigit() for label in data.inputs["own_vehicle"].labels)
    assert (str(data.date[0]), data.latitude[0]) == ("2022-03-09", 48.85)


def test_crss_needs_no_option_and_is_weighted():
    made = coded("crss")
    made["crashes"] = made["crashes"].assign(
        MAX_SEV=np.arange(900) % 5, WEIGHT=1.5 + np.arange(900) % 7
    )
    d = opened(made).data.declaration
    assert (d.format, d.target, d.weight, d.ksi) == (
        "crss",
        "max_sev",
        "weight",
        "Suspected serious injury",
    )
    assert not [name for name in d.inputs if "sev" in name or "weight" in name]


@pytest.mark.slow
def test_fars_s_main_fields_are_labelled_and_kept(mirror):
    result = crashsev.fit(mirror / "other/fars_2015_puerto_rico.zip")
    assert {"rest_use", "make", "lgt_cond", "vspd_lim"} <= set(result.model.inputs)
    assert "only after a severe crash" in result.model.declaration.left_out["drinking"]
    assert not {"hospital", "doa", "fatals", "ALC_RES"} & set(result.model.inputs)
    assert "Daylight" in result.train.inputs["lgt_cond"].labels
    assert np.nanmax(result.train.inputs["age"]) < 110


@pytest.fixture(scope="module")
def leeds(mirror, tmp_path_factory):
    folder = tmp_path_factory.mktemp("leeds")
    for year in ("2015", "2017"):
        (folder / year).mkdir()
        files = sorted(
            mirror.glob(f"stats19/{year}/*"), key=lambda path: "Accidents" not in path.name
        )
        for path in files:
            rows = pd.DataFrame(cells(read_table(path)))
            if "Accidents" in path.name:
                ids = rows.loc[rows["Local_Authority_(Highway)"] == "E08000035", "Accident_Index"]
            rows[rows["Accident_Index"].isin(ids)].to_csv(
                folder / year / f"{path.stem}.csv", index=False
            )
    return folder


@pytest.mark.slow
def test_leeds_s_three_tables_need_no_option_and_hold_two_years_later(leeds):
    cli("fit", leeds / "2015", "--out", leeds / "model")
    printed = cli("evaluate", leeds / "model", leeds / "2017", "--json")
    assert json.loads(printed[printed.index("{\n") :])["ksi_auc"] >= 0.70
    recodings = [f.message for f in crashsev.audit([leeds / "2015", leeds / "2017"]).findings]
    assert [m for m in recodings if "light_conditions" in m and "0.9% in 2015 to 19.8%" in m]


@pytest.mark.slow
def test_any_area_can_borrow_and_credits_its_real_sources(leeds):
    cli("fit", leeds / "2015", "--out", leeds / "borrowing", "--borrow", "gb_linked")
    assert crashsev.load_model(leeds / "borrowing").ensemble.members["borrowed"] > 0.2
    page = (leeds / "borrowing/report.html").read_text()
    assert "It borrows from other areas: Department for Transport" in page
    assert "York" not in page


def test_a_change_of_recording_is_named_with_the_adjusted_share(mirror):
    findings = crashsev.audit(mirror / "stats19/headers/collision_2025_header.csv").findings
    (drift,) = (finding.message for finding in findings if finding.kind == "drift")
    assert "list of injuries in 2016" in drift
    assert "20.4% in 2011" in drift


def restarting():
    """Two years whose ids both count from 1. Each year's vehicles are of one kind."""
    years = [town(300, year, (year, year)).assign(year=year) for year in (2020, 2021)]
    crashes = pd.concat(years, ignore_index=True)
    vehicles = crashes.loc[crashes.index.repeat(2), ["crash_id", "year"]]
    kinds = np.where(vehicles["year"] == 2020, "Bus", "Van")
    return crashes, vehicles.rename(columns={"year": "Jahr"}).assign(vehicle_type=kinds)


def test_ids_that_start_again_link_with_their_year_or_not_at_all():
    crashes, vehicles = restarting()
    data = opened({"crashes": crashes, "vehicles": vehicles}).data
    assert data.n_crashes == 600
    assert data.inputs["vehicles: vehicle_type = Bus"].tolist() == [2] * 300 + [0] * 300
    with pytest.raises(InputError, match="'crash_id' start again"):
        opened({"crashes": crashes, "vehicles": vehicles.drop(columns="Jahr")})


def test_ids_that_a_spreadsheet_has_rounded_are_named():
    crashes = town(200).assign(crash_id=lambda rows: rows["crash_id"] + 2 * 10**12)
    vehicles = pd.DataFrame({"crash_id": "2E+12", "vehicle_type": ["Car", "Van"] * 200})
    with pytest.raises(InputError, match="rounded the ids in 'crash_id' of the table 'vehicles'"):
        opened({"crashes": crashes, "vehicles": vehicles})


def test_people_with_no_vehicle_still_link_by_keys_in_an_unknown_language():
    made = tables()
    words = {"Vorgang": "eset", "UN_KEY": "eset", "Fahrzeug Nr": "jarmu", "FAHRZEUG_REF": "jarmu"}
    made = {name: t.rename(columns=words | {"Person Nr": "szemely"}) for name, t in made.items()}
    made["Personen"].loc[::10, "jarmu"] = 0
    d = opened(made, target="Verletzung").data.declaration
    assert [link.on for link in d.links] == [{"eset": "eset"}, {"eset": "eset", "jarmu": "jarmu"}]
    assert "szemely" not in d.inputs


def test_a_table_of_roads_joins_crashes_without_merging_them():
    crashes = town().drop(columns=["crash_id", "time", "road"]).assign(link_id=np.arange(900) % 90)
    roads = pd.DataFrame({"link_id": range(90), "street": [f"Way {i}" for i in range(90)]})
    data = opened({"crashes": crashes, "roads": roads}).data
    assert data.n_crashes == 900
    assert data.declaration.meanings["roads: street"] == "road"


def test_only_keeps_a_crash_if_any_of_its_parties_meets_it():
    made = tables()
    riders = made["Fahrzeuge"].query("Art == 'Krad'")["UN_KEY"].unique()
    source = opened(made, only={"Art": "Krad"})
    assert sorted(cells(source.records.table)["Vorgang"]) == sorted(map(str, riders))


def test_york_s_pedestrians_and_road_numbers_are_reached_through_the_links(mirror, tmp_path):
    folder, out = mirror / "york/2005-2016", tmp_path / "s.csv"
    casualties = pd.read_csv(folder / "casualties.csv")
    crashes = casualties.query("Casualty_Class == 3")["Acc_Index"].nunique()
    assert f"{crashes} crashes" in cli("sites", folder, "--out", out, "--only", "casualty_class=3")
    cli("sites", folder, "--out", out, "--target", "Casualty_Severity")
    assert pd.read_csv(out)["name"].str.match(r"[AB]\d+").sum() > 10


def test_ids_that_start_again_in_each_area_link_with_that_area():
    crashes = town(300).assign(crash_id=lambda r: r.index % 100, station=lambda r: r.index // 100)
    vehicles = crashes.loc[crashes.index.repeat(2), ["station", "crash_id"]].assign(
        engine=range(600)
    )
    data = opened(
        {"crashes": crashes, "vehicles": vehicles.assign(age=vehicles["engine"] // 2)}
    ).data
    assert (data.n_crashes, data.inputs["vehicles: age (max)"].tolist()) == (300, list(range(300)))
