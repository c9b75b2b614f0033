import numpy as np
import pandas as pd
import pytest

from crashsev.data.loading import load
from crashsev.io.text import from_cells
from crashsev.schema.columns import recognise
from crashsev.schema.national import named
from crashsev.schema.options import DataOptions
from crashsev.schema.scales import recognised_ksi, usual_order
from crashsev.support.errors import InputError, Question
from helpers import frame

N = range(400)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("light", ["Day", "Dark"], "category"),
        ("km", [f"{i},5" for i in N] + ["NA"], "number"),
        ("Number of vehicles", [1, 2, 3], "number"),
        ("hour", [i % 24 for i in N], "number"),
        ("Easting", [429_000 + 7 * i for i in N], "number"),
        ("when", ["01-Jan-09", "25-Feb-09"], "date"),
        ("Crash date", [43_000 + i for i in N], "date"),
        ("Time (24hr)", [55, 2335, 1200], "time"),
        ("at", [f"2020-01-02 {i % 24}:00" for i in N], "datetime"),
        ("serial", list(N), "identifier"),
        ("CrashID", [i // 2 for i in N], "identifier"),
        ("key", ["2.01E+12", "2.02E+12"], "identifier"),
        ("plate", [f"AB{i}C" for i in N], "personal"),
        ("tag", [f"AB{i}C" for i in N], "identifier"),
        ("story", [f"the driver hit post {i}" for i in N], "free text"),
        ("catu", [1, 1, 2, 3], "category"),
        ("Junction", ["01", "02", "10"], "category"),
        ("Postcode", [5000 + i for i in N] * 2, "category"),
        (
            "strasse",
            [10 + i for i in range(60) for _ in range(1 + i * 7 % 11 * (i % 3 == 0) * 9)],
            "category",
        ),
        ("antal", [n for n in range(1, 8) for _ in range(640 // 2**n)], "number"),
        ("alder", [18 + i % 31 + i % 37 for i in range(2000)], "number"),
        ("lat", ["53.1", "<Null>", "No Data", "53.2"], "number"),
        ("where", ["POINT (-87.6 41.8)", "POINT (-87.7 41.9)"], "point"),
        ("HORA", ["03:30:00:PM", "04:20:00:AM"], "time"),
        ("city", ["York", "YORK"], "constant"),
        ("spare", ["", ""], "empty"),
    ],
)
def test_a_column_s_kind_is_recognised(name, values, kind):
    assert recognise({name: from_cells(values)}, named("plain"), {})[name].kind == kind


@pytest.mark.parametrize(
    ("order", "ksi"),
    [
        (["Slight Injury", "Serious Injury", "Fatal injury"], "Serious Injury"),
        (
            [
                "No indication of injury",
                "Reported, not evident",
                "Nonincapacitating injury",
                "Fatal",
            ],
            "Fatal",
        ),
        (["O", "C", "B", "A", "K"], "A"),
        (
            [
                "No Apparent Injury",
                "Possible Injury",
                "Suspected Minor Injury",
                "Suspected Serious Injury",
                "Fatal Injury",
            ],
            "Suspected Serious Injury",
        ),
        (
            ["Not injured", "Non-incapacitating injury", "Incapacitating injury", "Killed"],
            "Incapacitating injury",
        ),
        (["Property Damage Only", "Non-Fatal Injury", "Fatal"], "Fatal"),
        (["Damage only (none injured)", "Non-fatal injury", "Fatal injury"], "Fatal injury"),
        (["1: PDO", "2: MI", "3: SI", "4: Fatal"], "3: SI"),
        (["Treated at Hospital", "Admitted to Hospital", "Fatal"], "Admitted to Hospital"),
        (["Sachschaden", "Leicht", "Schwer", "Getötet"], "Schwer"),
        (["Indemne", "Blessé léger", "Blessé hospitalisé", "Tué"], "Blessé hospitalisé"),
        (["Illeso", "Ferito lieve", "Ferito grave", "Deceduto"], "Ferito grave"),
        (["Solo daños", "Con heridos", "Con muertos"], "Con muertos"),
        (["Non-injury crash", "Minor crash", "Fatal or serious"], "Fatal or serious"),
    ],
)
def test_usual_scales_are_put_in_order(order, ksi):
    assert usual_order(from_cells([*sorted(order), "Unknown", "<Null>", ""] * 3)) == order
    assert recognised_ksi(order) == ksi


@pytest.mark.parametrize(
    "labels",
    [
        "123",
        "ABC",
        ["Red", "Amber"],
        ["Minor", "Not serious", "Fatal"],
        ["Minor damage", "Serious damage"],
        ["Slight", "Odd", "Fatal"],
    ],
)
def test_other_labels_are_not_guessed_at(labels):
    assert usual_order(from_cells([*labels] * 3)) is None


@pytest.mark.parametrize("deaths", [1, 5, 40])
def test_an_unknown_word_for_deaths_is_asked_about_and_not_set_aside(deaths):
    rows = frame(2000).replace({"Fatal": "Serious"})
    rows.loc[: deaths - 1, "severity"] = "Halálos"
    with pytest.raises(Question, match=rf"'Halálos' \({deaths}\)"):
        load(rows, DataOptions())


def test_labels_of_one_rank_make_one_class():
    labels = ["Fatal", "Non-incapacitating", "Suspected minor injury", "No injury"]
    assert usual_order(from_cells(labels * 3)) == ["No injury", "|".join(labels[1:3]), "Fatal"]


@pytest.mark.parametrize(("fatal", "stray"), [("Serious", "Total"), ("Fatal", "Slihgt")])
def test_a_stray_label_that_cannot_be_the_deaths_is_set_aside(fatal, stray):
    rows = frame(2000).replace({"Fatal": fatal})
    rows.loc[0, "severity"] = stray
    assert len(load(rows, DataOptions()).data) == len(rows) - 1


@pytest.mark.parametrize(
    ("dropped", "shuffled"),
    [
        ([], True),
        (["crash_id"], True),
        (["crash_id", "date"], True),
        (["crash_id", "date", "time"], True),
        (["crash_id", "date", "time", "latitude", "longitude"], False),
    ],
)
def test_crashes_stay_whole_whatever_identifies_them(dropped, shuffled, tmp_path):
    rows = frame(3000).sample(frac=1, random_state=0) if shuffled else frame(3000)
    rows.drop(columns=dropped).rename(columns={"crash_id": "x7"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    data = load(str(tmp_path / "a.csv"), DataOptions()).data
    assert (rows.assign(group=data.groups).groupby("crash_id")["group"].nunique() == 1).all()
    assert data.groups.max() > 200
    assert "x7" not in data.inputs


@pytest.mark.parametrize(
    "name",
    [
        "headers/accident_2021_header.csv",
        "headers/collision_2025_header.csv",
        "headers/casualty_2021_header.csv",
        "../york/accidents.csv",
    ],
)
def test_stats19_needs_no_target_in_any_header_style(name, mirror):
    opened = load(str(mirror / "stats19" / name), DataOptions())
    d = opened.data.declaration
    assert (d.format, d.order, d.ksi) == ("stats19", ["Slight", "Serious", "Fatal"], "Serious")
    assert d.group == ([] if "york" in name else ["accident_index"])
    assert not opened.records.counts.dropped


def drafted(rows, **choices):
    return load(rows, DataOptions.among(choices))


def test_an_id_of_no_known_name_and_no_date_keeps_rows_together_but_counts_nothing():
    rows = frame(3000).drop(columns=["date", "time", "latitude", "longitude", "light", "weather"])
    rows = rows.drop(columns=["area", "road_user", "vehicles", "speed_limit"])
    d = drafted(rows.rename(columns={"crash_id": "olycka"})).data.declaration
    assert (d.group, "olycka" in d.moment) == ([], True)
    assert "olycka" not in d.inputs


def test_codes_for_unknown_are_missing_and_real_values_are_not():
    rows = frame(1000).assign(temperature=[str(i % 15 - 5) for i in range(1000)])
    rows.loc[:49, "driver_age"] = ["998", "999"] * 25
    rows.loc[:19, "speed_limit"] = ["99", "-1"] * 10
    rows.loc[60, "driver_age"] = "99"
    rows.loc[61, "driver_age"] = "95"
    data = drafted(rows).data
    assert data.declaration.unknown == {"speed_limit": ["-1", "99"], "driver_age": ["998", "999"]}
    assert np.isnan(data.inputs["driver_age"]).sum() == 50
    assert np.nanmax(data.inputs["speed_limit"]) == 70


@pytest.mark.parametrize("name", ["processed", "z"])
def test_the_date_is_the_crash_s_own(name):
    rows = frame(1000)
    delay = pd.to_timedelta(np.where(rows["severity"] == "Fatal", 90, 2), "D")
    rows.insert(0, name, pd.to_datetime(rows["date"]) + delay)
    d = drafted(rows).data.declaration
    assert (d.date, d.left_out[name]) == ("date", "it is not the date of the crash")


@pytest.mark.parametrize(
    "change",
    [
        lambda r: r.assign(latitude=r["longitude"], longitude=r["latitude"]),
        lambda r: r.assign(geom="POINT (" + r.pop("longitude") + " " + r.pop("latitude") + ")"),
        lambda r: r.assign(lat=r["latitude"], lon=r["longitude"], latitude=r["latitude"][:50]),
    ],
)
def test_coordinates_are_found_and_checked(change):
    rows = frame(1000)
    rows["longitude"] = (rows["longitude"].astype(float) + 140).round(4).astype(str)
    data = drafted(change(rows)).data
    assert np.median(data.latitude) == pytest.approx(53, abs=0.1)
    assert np.median(data.longitude) == pytest.approx(139, abs=0.1)


def test_coordinates_that_lost_their_decimal_marks_are_named():
    rows = frame(1000)
    source = drafted(rows.assign(latitude=rows["latitude"].astype(float) * 1e13))
    assert source.data.latitude is None
    assert "decimal marks" in source.records.counts.notes[0]
    assert "latitude" not in source.data.inputs


def test_counts_make_the_target_and_are_no_inputs():
    rows = frame(1000)
    severity = rows.pop("severity")
    rows = rows.assign(hurt=(severity != "Slight") * 2, killed=(severity == "Fatal") * 1)
    rows.loc[len(rows)] = ["Total", *[""] * (rows.shape[1] - 3), 400, 20]
    data = drafted(rows, count={"Injury": "hurt", "Fatal": "killed"}).data
    assert data.classes == ["No injury", "Injury", "Fatal"]
    assert data.y.tolist() == severity.map({"Slight": 0, "Serious": 1, "Fatal": 2}).tolist()
    assert not {"hurt", "killed"} & data.inputs.keys()


def test_only_keeps_some_rows_and_counts_the_rest():
    rows = frame(2000)
    source = drafted(rows, only={"Road User": ["pedestrian", "cyclist"]})
    assert len(source.data) == rows["road_user"].isin(["Pedestrian", "Cyclist"]).sum()
    assert source.records.counts.dropped == {
        "road_user is not pedestrian or cyclist": 2000 - len(source.data)
    }
    with pytest.raises(InputError, match="Did you mean 'Cyclist'"):
        drafted(rows, only={"road_user": "cyclists"})


def test_a_header_that_extends_a_date_s_is_not_one_of_its_parts():
    rows = frame(300)
    rows["date (shift)"] = np.resize(["P", "Q", "R"], len(rows))
    d = drafted(rows).data.declaration
    assert d.inputs["date (shift)"] == "category"
    assert (d.meaning("date (shift)"), d.meaning("date (month)")) == ("other", "month")
