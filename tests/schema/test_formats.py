"""The national formats, on made-up files in their publishers' layouts."""

import numpy as np
import pandas as pd
import pytest

from crashsev.data.deriving import derive
from crashsev.data.loading import load, load_declared
from crashsev.data.new_rows import NewRows
from crashsev.schema import exposure, national
from crashsev.schema.meanings import Known, Meaning
from crashsev.schema.options import DataOptions
from crashsev.support.errors import InputError
from helpers import cells, frame

N = 120


def opened(source, **choices):
    return load(source, DataOptions.among(choices))


def write(folder, tables, year="", sep=";"):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}{year}.csv", index=False, sep=sep)
    return folder


def cycle(values, rows=N):
    return np.resize(np.array(values, object), rows)


def as_new(declaration, source):
    """The rows as `predict` assembles them, and its notes."""
    rows = NewRows(declaration, source)
    ((_, _, table),) = rows.batches()
    return table, rows.notes()


@pytest.mark.parametrize("name", national.names())
def test_a_format_s_meanings_agree_with_its_other_keys(name):
    format = national.named(name)
    meaning_of = format.meaning_of
    assert len(meaning_of) == sum(map(len, format.meanings.values()))
    assert meaning_of[format.crash_id] is Meaning.CRASH_ID
    assert all(meaning_of[field].known is Known.AFTERWARDS for field in format.outcomes)
    assert all(format.field(field.upper()) == field for field in meaning_of)
    afterwards = {field for field, one in meaning_of.items() if one.known is Known.AFTERWARDS}
    assert afterwards <= {*format.outcomes, *format.references}
    for target in format.targets:
        assert meaning_of[target.field] in (Meaning.SEVERITY, Meaning.INJURY)
        assert set(target.order) <= set(format.book[target.field].values())
    if format.coordinates:
        assert [meaning_of[field] for field in format.coordinates] == ["latitude", "longitude"]


def test_meanings_cover_derived_columns_grids_and_survey_designs():
    stats19, crss = national.named("stats19"), national.named("crss")
    assert exposure.kinds(stats19).keys() - stats19.meaning_of.keys() == {
        "vehicle_engine_cc",
        "other_vehicle_engine_cc",
    }
    assert (stats19.meanings[Meaning.AGE][0], stats19.crs) == ("road_user_age", "EPSG:27700")
    assert crss.meanings[Meaning.PSU] == [crss.field("PSU_VAR")] == ["psu_var"]
    assert crss.meanings[Meaning.STRATUM] == ["psustrat"]


def baac(year):
    """In each crash a van's driver, aged 40, hits a pedestrian aged 9. Every other van is a car."""
    crash = year * 10**8 + np.arange(N)
    vehicle = [f"{year} {number:03}" for number in range(N)]
    crashes = {"Num_Acc": crash, "jour": cycle(range(1, 29)), "mois": cycle([3, 4, 5]), "an": year}
    crashes |= {"hrmn": cycle(["07:15", "18:40"]), "lum": cycle([1, 3]), "atm": 1, "agg": 2}
    places = pd.DataFrame({"Num_Acc": crash, "catr": cycle([3, 4]), "circ": 2})
    places["vma"] = cycle([80, 50])
    if year >= 2023:
        places = pd.concat([places, places[:30].assign(catr=1, vma=130)])
    vehicles = {"Num_Acc": crash, "id_vehicule": vehicle, "catv": cycle([10, 7]), "manv": 1}
    vehicles["obsm"] = 1
    people = {"Num_Acc": crash.repeat(2), "id_vehicule": np.repeat(vehicle, 2), "trajet": 5}
    people |= {"catu": [1, 3] * N, "grav": cycle([1, 4, 1, 3, 4, 2, 1, 1], 2 * N)}
    people |= {"an_nais": [year - 40, year - 9] * N, "secu1": [1, 0] * N}
    made = {"caract": crashes, "lieux": places, "vehicules": vehicles, "usagers": people}
    return {name: pd.DataFrame(table) for name, table in made.items()}


def test_baac_s_years_mix_and_a_crash_has_its_first_road(tmp_path):
    for year in (2022, 2023):
        write(tmp_path, baac(year), year)
    source = opened(tmp_path)
    assert source.data.inputs["vma"].tolist() == [80, 80, 50, 50] * N
    assert any("30 rows of places not used" in note for note in source.records.counts.notes)


@pytest.mark.parametrize(("fitted", "new"), [(2021, 2023), (2023, 2021)])
def test_one_year_s_baac_declaration_reads_another_year(tmp_path, fitted, new):
    declaration = opened(write(tmp_path / "fitted", baac(fitted))).data.declaration
    table, notes = as_new(declaration, write(tmp_path / "new", baac(new)))
    inputs = derive(table, declaration)
    assert inputs["vma"][:4].tolist() == [80, 80, 50, 50]
    assert inputs["age"].tolist() == [40, 9] * N
    assert len(notes) == (new == 2023)


def test_a_pedestrian_has_no_vehicle_but_the_one_that_hit_them():
    source = opened(baac(2022))
    table, van = cells(source.records.table), "Van 1.5 to 3.5t"
    assert table["own_vehicle"][:4] == [van, "On foot", "Car", "On foot"]
    assert table["striking_vehicle"][:4] == ["Not on foot", van, "Not on foot", "Car"]
    assert table["own_manoeuvre"][:2] == ["No change of direction", "On foot"]
    assert table["own_moving_obstacle"][:2] == ["Pedestrian", "None"]
    assert not {"catv", "manv", "an_nais"} & source.data.inputs.keys()


def test_a_declaration_that_names_baac_s_own_fields_still_gets_them(tmp_path):
    drafted = opened(write(tmp_path, baac(2022))).data.declaration
    older = drafted.model_copy(update={"inputs": {"catv": "category", "an_nais": "number"}})
    table = cells(load_declared(older).records.table)
    assert (table["catv"][2:4], table["an_nais"][:2]) == (["Car", "Car"], ["1982", "2013"])


def test_excluding_a_field_excludes_what_is_derived_from_it():
    inputs = opened(baac(2022), exclude=["catv", "an_nais"]).data.inputs
    assert not {"own_vehicle", "striking_vehicle", "age"} & inputs.keys()
    assert "own_manoeuvre" in inputs


def test_a_derived_column_that_is_no_input_still_chooses_new_rows(tmp_path):
    folder = write(tmp_path, baac(2022))
    declaration = opened(folder, only={"own_vehicle": ["On foot"]}).data.declaration
    assert "own_vehicle" not in declaration.inputs
    assert cells(as_new(declaration, folder)[0])["own_vehicle"][1] == "On foot"


def test_an_impossible_age_is_unknown_and_a_missing_year_of_birth_is_named(tmp_path):
    made = baac(2022)
    made["usagers"]["an_nais"] = cycle([1900, 2023, "", -1, 2022, 1950], 2 * N)
    data = opened(made).data
    np.testing.assert_array_equal(data.inputs["age"][:6], [*[np.nan] * 4, 0, 72])
    del made["usagers"]["an_nais"]
    with pytest.raises(InputError, match="no column 'an_nais'"):
        as_new(data.declaration, write(tmp_path, made))


@pytest.mark.parametrize(
    ("table", "field", "value"),
    [
        ("caract", "an", 18),
        ("caract", "hrmn", 1715),
        ("caract", "gps", "M"),
        ("lieux", "env1", 99),
        ("usagers", "secu", 11),
    ],
)
def test_baac_from_before_2019_is_refused_by_name(tmp_path, table, field, value):
    declaration, old = opened(baac(2022)).data.declaration, baac(2018)
    old[table][field] = value
    refusal = f"'{field}' holds '{value}', as in the BAAC files from before 2019"
    with pytest.raises(InputError, match=refusal):
        as_new(declaration, write(tmp_path, old, 2018))
    with pytest.raises(InputError, match=refusal):
        opened(write(tmp_path, baac(2022), 2022))


def test_one_mistyped_time_does_not_make_a_baac_file_old():
    made = baac(2022)
    made["caract"].loc[0, "hrmn"] = "715"
    assert len(opened(made).data) == 2 * N


GERMAN_HEADERS = {
    2016: ("FID", None, "ULICHTVERH", "IstStrasse", "IstSonstig"),
    2017: ("OBJECTID", "UIDENTSTLA", "LICHT", "STRZUSTAND", "IstSonstig"),
    2018: ("OBJECTID_1", None, "ULICHTVERH", "STRZUSTAND", "IstSonstig"),
    2023: ("OID_", "UIDENTSTLAE", "ULICHTVERH", "IstStrassenzustand", "IstSonstige"),
}


def unfallatlas(year):
    number, crash_id, light, surface, other = GERMAN_HEADERS[year]
    table = {number: np.arange(N) + 1, "ULAND": "05", "UJAHR": year}
    table |= {crash_id: [f"05{year}{row:014}" for row in range(N)]} if crash_id else {}
    table |= {"UMONAT": np.repeat(["01", "02"], N // 2), "USTUNDE": cycle(["07", "00", "23"])}
    table |= {"UWOCHENTAG": cycle(range(1, 8)), "UKATEGORIE": cycle([3, 3, 2, 3, 1])}
    table |= {"UART": cycle([0, 6]), "UTYP1": 2, light: cycle([0, 1, 2]), surface: cycle([0, 2])}
    table |= {"IstRad": cycle([1, 0]), other: cycle([0, 0, 1])}
    table |= {"LINREFX": "405000,25", "LINREFY": "5757000,5"}
    table |= {"XGCSWGS84": [f"7,62{row:03}" for row in range(N)]}
    return pd.DataFrame(table | {"YGCSWGS84": cycle(["51,95625", "51,96125"])})


def test_the_unfallatlas_s_years_are_one_table_of_crashes(tmp_path):
    for year in GERMAN_HEADERS:
        write(tmp_path, {"Unfallorte": unfallatlas(year)}, year)
    source = opened(tmp_path)
    data, d, table = source.data, source.data.declaration, cells(source.records.table)
    assert (d.format, d.row, d.date) == ("unfallatlas", "crash", None)
    assert (d.classes, d.ksi) == (["Slight", "Serious", "Fatal"], "Serious")
    assert len(set(data.crash)) == 4 * N  # Though each year's row numbers start at 1.
    assert data.y[:5].tolist() == [0, 0, 1, 0, 2]
    assert table["ulichtverh"] == ["Daylight", "Twilight", "Darkness"] * (4 * N // 3)
    assert table["strzustand"] == ["Dry", "Ice or snow"] * 2 * N
    assert table["istsonstige"] == ["No", "No", "Yes"] * (4 * N // 3)
    assert (table["uwochentag"][0], data.inputs["ustunde"][2]) == ("Sunday", 23)
    assert (data.latitude[1], data.longitude[1]) == pytest.approx((51.96125, 7.62001))
    assert not {"objectid", "objectid_1", "oid", "fid", "ujahr"} & d.inputs.keys()


def test_one_year_s_unfallatlas_declaration_reads_another_s_headers(tmp_path):
    declaration = opened(write(tmp_path / "old", {"U": unfallatlas(2017)})).data.declaration
    table, _ = as_new(declaration, write(tmp_path / "new", {"U": unfallatlas(2023)}))
    assert cells(table)["strzustand"][:2] == ["Dry", "Ice or snow"]
    assert derive(table, declaration)["latitude"][0] == pytest.approx(51.95625)


def test_berlin_needs_no_option(mirror):
    data = opened(mirror / "more/berlin_2019.csv.gz").data
    assert np.bincount(data.y).tolist() == [11_374, 1_982, 34]
    assert (data.declaration.row, len(set(data.crash))) == ("crash", 13_390)
    assert np.median(data.latitude) == pytest.approx(52.51, abs=0.01)


def switrs(tims):
    """TIMS has dashes in its dates, no leading zeros, and points of its own."""
    case = np.arange(N) + 9_000_000
    days = [f"2021-03-{day:02}" if tims else f"202103{day:02}" for day in range(1, 29)]
    crashes = {"CASE_ID": case, "COLLISION_DATE": cycle(days), "PROC_DATE": cycle(days[::-1])}
    crashes["COLLISION_TIME"] = cycle(
        [250, 1711, 2500, 5] if tims else ["0250", 1711, 2500, "0005"]
    )
    crashes |= {"PRIMARY_RD": cycle(["MAIN ST", "RT 1"]), "SECONDARY_RD": "OAK AV"}
    crashes |= {"COLLISION_SEVERITY": cycle([0, 4, 3, 2, 1]), "NUMBER_KILLED": cycle([0] * 4 + [1])}
    crashes |= {"TOW_AWAY": cycle(["N", "Y"]), "HIT_AND_RUN": cycle(["M", "F", "N", "N", "F"])}
    crashes |= {"TYPE_OF_COLLISION": cycle(["A", "G", "-"]), "BICYCLE_ACCIDENT": cycle(["Y", ""])}
    crashes |= {"PCF_VIOL_CATEGORY": cycle(["03", "00", "- "])}
    crashes |= {"LATITUDE": cycle([34.1, 34.2, ""]), "LONGITUDE": cycle([118.1, 118.2, ""])}
    if tims:
        crashes |= {"POINT_X": cycle([-118.5, 0, -118.7]), "POINT_Y": cycle([34.5, 0, 34.7])}
    parties = {"CASE_ID": case.repeat(2), "PARTY_NUMBER": [1, 2] * N, "PARTY_TYPE": [1, 4] * N}
    parties |= {"PARTY_AGE": cycle([998, 30, 61, 20], 2 * N), "PARTY_NUMBER_KILLED": [0, 1] * N}
    victims = {
        "CASE_ID": case[: N // 2].repeat(2),
        "PARTY_NUMBER": cycle([2, 1]),
        "VICTIM_ROLE": cycle([4, 2]),
    }
    victims |= {"VICTIM_AGE": cycle([30, 999, 8]), "VICTIM_DEGREE_OF_INJURY": cycle(range(8))}
    made = {"Collisions": crashes, "Parties": parties, "Victims": victims}
    return {name: pd.DataFrame(table) for name, table in made.items()}


@pytest.mark.parametrize("tims", [False, True])
def test_switrs_needs_no_option_and_keeps_outcomes_out(tmp_path, tims):
    source = opened(write(tmp_path, switrs(tims), sep=","))
    data, d, table = source.data, source.data.declaration, cells(source.records.table)
    assert (d.format, d.group, d.ksi) == ("switrs", ["case_id"], "Severe injury")
    assert data.y[:5].tolist() == [0, 1, 2, 3, 4]
    assert str(data.date[1]) == "2021-03-02"
    np.testing.assert_array_equal(data.inputs["time (hour)"][:4], [2, 17, np.nan, 0])
    assert table["type_of_collision"][:3] == ["Head-on", "Vehicle and pedestrian", ""]
    assert table["pcf_viol_category"][:3] == ["Unsafe speed", "", ""]
    assert table["bicycle_accident"][:2] == ["Yes", "No"]
    assert data.inputs["parties: party_age (max)"][:2].tolist() == [30, 61]
    west = [-118.5, -118.2, -118.7] if tims else [-118.1, -118.2, np.nan]
    np.testing.assert_allclose(data.longitude[:3], west)
    outcomes = ("victim", "killed", "tow_away", "hit_and_run", "proc_date")
    assert not [name for name in d.inputs if any(word in name for word in outcomes)]


def test_a_tims_declaration_reads_the_patrol_s_own_export(tmp_path):
    declaration = opened(write(tmp_path / "tims", switrs(tims=True))).data.declaration
    table, _ = as_new(declaration, write(tmp_path / "raw", switrs(tims=False)))
    inputs = derive(table, declaration)
    assert inputs["longitude"][:2] == pytest.approx([-118.1, -118.2])
    assert (inputs["time (hour)"][1], inputs["date (month)"][0]) == (17, 3)


def test_switrs_s_old_and_new_injury_codes_share_their_classes():
    source = opened(switrs(tims=False), target="VICTIM_DEGREE_OF_INJURY")
    data = source.data
    assert (data.declaration.row, data.declaration.ksi) == ("person", "Severe injury")
    assert data.y[:7].tolist() == [3, 2, 1, 0, 2, 1, 0]  # Codes 1 to 7. The unhurt are set aside.
    assert cells(source.records.table)["party_type"][:2] == ["Driver", "Bicyclist"]
    np.testing.assert_array_equal(data.inputs["victim_age"][:3], [np.nan, 8, 30])


def test_an_area_or_a_road_that_is_left_out_is_not_called_an_identifier():
    made = baac(2022)
    made["caract"] = made["caract"].assign(dep=cycle([27, 76]), com=cycle([27001, 76540]))
    left_out = opened(made).data.declaration.left_out
    assert left_out["dep"] == left_out["com"] == "it only names an area"
    assert left_out["num_acc"] == "it is an identifier"
    plain = frame(300).drop_duplicates("crash_id")
    plain = plain.assign(road=[f"B{1000 + row}" for row in range(len(plain))])
    assert opened(plain).data.declaration.left_out["road"] == "it only names a road"


def test_an_impossible_speed_limit_is_unknown_in_training_and_in_new_rows(tmp_path):
    made = baac(2022)
    made["lieux"].loc[0, "vma"] = 500
    source = opened(made)
    np.testing.assert_array_equal(source.data.inputs["vma"][:3], [np.nan, np.nan, 50])
    note = "1 row with an impossible speed limit in 'vma', read as unknown"
    assert note in source.records.counts.notes
    made["lieux"].loc[0, "vma"] = 700
    table, notes = as_new(source.data.declaration, write(tmp_path, made))
    assert (cells(table)["vma"][:3], notes) == (["", "", "50"], [note])


def test_an_impossible_speed_limit_is_unknown_in_a_plain_file():
    rows = frame(300)
    rows.loc[:1, "speed_limit"] = ["300", "30"]
    np.testing.assert_array_equal(opened(rows).data.inputs["speed_limit"][:2], [np.nan, 30])
