import pytest

from crashsev.datasets.scales import default_ksi, usual_order
from crashsev.discovery.drafting import Choices
from crashsev.discovery.kinds import kind_of
from crashsev.discovery.opening import open_source
from crashsev.reading.text import from_cells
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
        ("plate", [f"AB{i}C" for i in N], "identifier"),
        ("story", [f"the driver hit post {i}" for i in N], "free text"),
        ("city", ["York", "YORK"], "constant"),
        ("spare", ["", ""], "empty"),
    ],
)
def test_a_column_s_kind_is_recognised(name, values, kind):
    assert kind_of(name, from_cells(values)) == kind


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
        (["Non-injury crash", "Minor crash", "Fatal or serious"], "Fatal or serious"),
    ],
)
def test_usual_scales_are_put_in_order(order, ksi):
    assert usual_order(from_cells([*sorted(order), "Unknown", ""] * 3)) == order
    assert default_ksi(order) == ksi


@pytest.mark.parametrize(
    "labels",
    [
        "123",
        "ABC",
        ["Red", "Amber"],
        ["Minor", "Not hospitalised", "Fatal"],
        ["Slight", "Minor", "Fatal"],
        ["Slight", "Odd", "Fatal"],
    ],
)
def test_other_labels_are_not_guessed_at(labels):
    assert usual_order(from_cells([*labels] * 3)) is None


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
    data = open_source(str(tmp_path / "a.csv"), Choices()).data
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
    opened = open_source(str(mirror / "stats19" / name), Choices())
    d = opened.data.declaration
    assert (d.format, d.order, d.ksi) == ("stats19", ["Slight", "Serious", "Fatal"], "Serious")
    assert d.group == ([] if "york" in name else ["accident_index"])
    assert not opened.records.ledger.dropped
