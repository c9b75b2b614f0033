import numpy as np
import pytest

from crashsev.data.cleaning import clean
from crashsev.data.deriving import encode
from crashsev.io.reader import read_table
from crashsev.schema import exposure, national
from crashsev.schema.declaration import Declaration, builtin
from crashsev.schema.keys import crash_groups
from crashsev.support.errors import InputError
from helpers import cells, labels, table

STATS19 = national.named("stats19")


def declare(**keys):
    base = {"files": [{"path": "a"}], "target": "y", "order": ["a", "b"], "ksi": "b"}
    return Declaration.parse(base | {"inputs": {"x": "category"}} | keys, "test")


def test_every_row_is_accounted_for():
    rows = table(y=["a", "B ", "", "huh", "b", "a"], x=["1", "2", "3", "4", "5", ""])
    records = clean(declare(require=["x"]), {"crashes": [rows]})
    assert cells(records.table) == {"y": ["a", "b", "b"], "x": ["1", "2", "5"]}
    assert records.counts.dropped == {
        "x is blank": 1,
        "y is blank": 1,
        "y is not one of the classes": 1,
    }
    assert records.source_rows.tolist() == [0, 1, 4]


def test_labels_merge_into_a_class_and_blank_can_be_one():
    declaration = declare(order=["(blank)|None", "1|2"], ksi="1|2")
    records = clean(declaration, {"crashes": [table(y=["", "None", "1.0", "2"], x="pqrs")]})
    assert encode(records).y.tolist() == [0, 0, 1, 1]


def test_none_and_na_stay_labels_and_spellings_merge():
    rows = table(y="ababab", x=["None", "na", "wet  road", "Wet road", "Wet road", ""])
    data = encode(clean(declare(), {"crashes": [rows]}))
    assert labels(data.inputs["x"]) == ["None", "na", *["Wet road"] * 3, "Unknown"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"inputs": {"y": "category"}}, "cannot be an input"),
        ({"ksi": "a"}, "ksi should be one of"),
        ({"costs": [[0, 1]]}, "costs needs 2 rows"),
        ({"base": "yrok"}, "Did you mean 'york'"),
        ({"colour": "red"}, "colour is not a known key"),
    ],
)
def test_a_bad_declaration_is_explained(keys, message):
    with pytest.raises(InputError, match=message):
        declare(**keys)


def test_mangled_and_missing_ids_group_nothing_but_other_keys_still_do():
    rows = table(id=["7", "7", "2.01E+12", "2.01E+12", "", "N/A", "N/A", "8"], when="abcdeffa")
    assert crash_groups(rows, ["id"]).tolist() == [0, 0, 1, 2, 3, 4, 5, 6]
    assert crash_groups(rows, ["id"], ["when"]).tolist() == [0, 0, 1, 2, 3, 4, 4, 0]


def test_every_stats19_header_style_gives_the_same_table():
    old = {
        "Accident_Index": "AB",
        "1st_Road_Class ": "36",
        "Junction_Detail": "36",
        "Pedestrian_Crossing-Physical_Facilities": "01",
    }
    new = {
        "collision_index": "AB",
        "first_road_class": "36",
        "junction_detail": ["13", "16"],
        "pedestrian_crossing": ["0", "13"],
    }
    both = new | {"junction_detail_historic": ["3", "-1"]}
    worded = new | {"first_road_class": ["a", "UNCLASSIFIED"]}
    expected = cells(STATS19.decode(table(**old), {}))
    assert expected["junction_detail"] == ["T or staggered junction", "Crossroads"]
    for style in (new, both, worded):
        assert cells(STATS19.decode(table(**style), {})).items() >= expected.items()


def test_stats19_s_missing_codes_are_blank_and_unknown_ones_are_named():
    rows = table(
        age_of_casualty=["-1", "99", "4"],
        speed_limit=["-1", "99", "30"],
        road_type=["-1", "44", "6"],
    )
    decoded = STATS19.decode(rows, notes := {})
    assert cells(decoded) == {
        "age_of_casualty": ["", "99", "4"],
        "speed_limit": ["", "", "30"],
        "road_type": ["", "Code 44", "Single carriageway"],
    }
    assert notes == {"with road_type 44, which the code book lacks": 1}


def test_rows_of_the_2024_specification_are_mapped_back_and_counted():
    rows = table(
        junction_detail_historic=["-1"] * 4,
        junction_detail="0000",
        junction_control=["-1", "4", "2", "4"],
        road_type="6176",
        pedestrian_crossing=["0", "11", "13", "0"],
        special_conditions_at_site=["-1"] * 4,
        carriageway_hazards_historic=["-1"] * 4,
        carriageway_hazards=["0", "13", "17", "21"],
        vehicle_type=["33", "Agricultural vehicle", "9", "-1"],
    )
    decoded = cells(STATS19.decode(rows, notes := {}))
    assert decoded["junction_detail"][1:] == ["Roundabout", "Slip road", ""]
    assert decoded["junction_detail"][0].startswith("Not at junction")
    special = ["None", "Roadworks", "None", "Road surface defective"]
    assert decoded["special_conditions_at_site"] == special
    assert decoded["carriageway_hazards"] == ["None", "None", "Other object on road", "None"]
    assert decoded["pedestrian_crossing_physical_facilities"][1:3] == ["", "Zebra"]
    assert "transporter" in decoded["vehicle_type"][0].lower()
    assert sorted(notes.values()) == [3, 4]


@pytest.mark.parametrize(
    ("area", "codes"),
    [
        ("Sheffield", ["E08000019", "E08000039"]),
        ("E08000016", ["E08000016", "E08000038"]),
        ("City of Edinburgh", ["S12000036", "S12000036"]),
    ],
)
def test_an_area_is_found_under_each_code_that_it_has_had(area, codes):
    rows = table(local_authority_highway=[*codes, "E06000014"])
    assert STATS19.in_areas(rows, [area]).tolist() == [True, True, False]


def test_a_base_does_not_lend_its_title_or_credit_to_other_rows():
    leeds = Declaration.parse({"base": "york_linked", "dft": {"years": [2022]}}, "leeds")
    assert "York" not in leeds.title + leeds.credit + leeds.borrow.credit
    assert "Department for Transport" in leeds.borrow.credit


def test_linking_takes_the_most_exposed_casualty_and_never_joins_mangled_ids():
    def parties(name, n, **given):
        return table(**(dict.fromkeys(exposure.fields(STATS19, name), ("",) * n) | given))

    ids = ["A", "A", "A", "2.01E+12"]
    vehicles = parties(
        "vehicles",
        4,
        accident_index=ids,
        vehicle_reference="1231",
        vehicle_type=["Car", "Pedal cycle", "Bus", "Car"],
    )
    casualties = parties(
        "casualties",
        4,
        accident_index=ids,
        vehicle_reference="1231",
        age_of_casualty=["80", "30", "9", "50"],
        casualty_type=["Car occupant", "Cyclist", "Bus or coach occupant", "Car occupant"],
    )
    crashes, summary = exposure.describe(STATS19, vehicles, casualties)
    assert crashes.to_pylist() == ["A"]
    assert summary.keys() == exposure.kinds(STATS19).keys()
    crash = {name: values[0] for name, values in cells(summary).items()}
    assert (
        crash.items()
        >= {
            "road_user": "Cyclist",
            "road_user_age": "30",
            "vehicle_type": "Pedal cycle",
            "other_vehicle_type": "Bus",
            "oldest_casualty": "80",
            "youngest_casualty": "9",
            "cyclists_hurt": "1",
        }.items()
    )


@pytest.mark.parametrize("name", ["addis", "york", "york_linked", "gb_linked"])
def test_no_built_in_input_is_an_outcome(name):
    read = [
        *builtin(name).inputs,
        *(f for p in exposure.PARTIES for f in exposure.fields(STATS19, p)),
    ]
    assert not [column for column in read if "severity" in column.lower() or "attend" in column]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("addis", [10415, 1743, 158]),
        ("addis_casualty_4", [3956, 6294, 677, 24]),
        ("york", [5594, 921]),
    ],
)
def test_the_real_class_counts_are_the_papers(name, counts, real):
    assert np.bincount(real(name).y).tolist() == counts


def test_addis_is_grouped_and_mended_and_york_has_17_inputs(real):
    addis = real("addis")
    assert addis.groups.max() + 1 == 2755
    spelt = " ".join(
        label for values in addis.inputs.values() for label in getattr(values, "labels", ())
    )
    assert not [
        scar for scar in ("?", "statioNot", "NormalNormal", "  ", "unknown") if scar in spelt
    ]
    assert len(real("york").inputs) == 17


@pytest.mark.slow
def test_no_york_crash_is_borrowed(real, mirror):
    files = [*mirror.glob("stats19/201?/*Accidents*.zip")]
    areas = [
        area
        for path in files
        for area in cells(STATS19.rename(read_table(path, STATS19.among(STATS19.areas))))[
            STATS19.areas[0]
        ]
    ]
    assert areas.count("E06000014") > 500
    assert len(real("york_linked").borrowed) == len(areas) - areas.count("E06000014")
