"""The language files, and how their terms are matched."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashsev.io.text import from_cells
from crashsev.schema import lexicon, scales
from crashsev.schema.columns import recognise
from crashsev.schema.meanings import Meaning
from crashsev.schema.national import named
from helpers import ROOT

each_language = pytest.mark.parametrize(
    "words", lexicon.languages(), ids=lambda one: one["language"]
)


def plain(entries):
    return [entry.lstrip("=") for entry in entries if "*" not in entry]


def test_the_sixteen_languages_are_there():
    codes = {path.stem for path in lexicon.FOLDER.glob("*.toml")}
    assert codes >= {
        "en",
        "es",
        "pt",
        "fr",
        "de",
        "it",
        "nl",
        "pl",
        "ru",
        "tr",
        "fi",
        "sv",
        "ca",
        "zh",
        "ja",
        "ko",
    }


@each_language
def test_a_language_has_its_sources_and_the_words_that_counts_rest_on(words):
    assert words["sources"]
    assert set(map(Meaning, words["headers"])) >= {"crash_id", "date", "road", "killed", "personal"}
    assert words["severity"].keys() <= scales.NAMES.keys()
    assert [len(words["calendar"][cycle]) for cycle in ("months", "weekdays")] == [12, 7]


@each_language
def test_no_language_s_words_move_another_s_across_ksi(words):
    for said, entries in words["severity"].items():
        for label in plain(entries):
            assert scales.is_ksi(label) == (said in ("serious", "fatal", "ksi")), label
    ksi = {Meaning.KILLED, Meaning.SERIOUSLY_INJURED}
    for meaning in (*ksi, Meaning.SLIGHTLY_INJURED, Meaning.INJURED):
        for header in plain(words["headers"].get(meaning, [])):
            counts = [
                one for one in lexicon.header_meanings(header) if "injured" in one or one in ksi
            ]
            assert (counts[0] in ksi) == (meaning in ksi), header


@pytest.mark.parametrize(
    ("header", "meaning"),
    [
        ("PRIMARY_RD", "road"),
        ("TWAY_ID", "road"),
        ("LOG1", "road"),
        ("adr", "road"),
        ("Road Surface", "surface"),
        ("home_street", "personal"),
        ("Nom_carrer", "road"),
        ("CYCLISTS KILLED", "killed"),
        ("FATALPASSENGER", "killed"),
        ("animals killed", "after_crash"),
        ("INJURIES_NON_INCAPACITATING", "slightly_injured"),
        ("distance to hospital", "surroundings"),
        ("vehicle damage severity", "after_crash"),
        ("Age of Vehicle", "vehicle_age"),
        ("Date police notified", "after_crash"),
        ("C_YEAR", "year"),
        ("Jaar", "year"),
        ("중상자수", "seriously_injured"),
        ("Число погибших", "killed"),
    ],
)
def test_a_header_s_likeliest_meaning(header, meaning):
    assert lexicon.header_meanings(header)[0] == meaning


@given(
    st.sampled_from([("speed", "limit"), ("cross", "street"), ("número", "de", "muertos")]),
    st.sampled_from([" ", "_", "-", "."]),
    st.sampled_from([str.upper, str.lower, str.title]),
)
def test_case_and_separators_make_no_difference(parts, separator, case):
    expected = lexicon.header_meanings(" ".join(parts))[0]
    assert lexicon.header_meanings(separator.join(map(case, parts)))[0] == expected


@pytest.mark.parametrize(
    ("header", "values", "meaning"),
    [
        ("day", range(1, 29), "day"),
        ("day", ["Monday", "Tuesday", "Friday"], "weekday"),
        ("day", ["2020-01-15", "2020-03-20"], "date"),
        ("X", [-1.5, -1.6], "longitude"),
        ("X", [429_000.5, 431_000.5], "easting"),
        ("year", ["Wet", "Dry"], "other"),
        ("crash id", [1, 2], "code"),
        ("phone", ["Yes", "No"], "other"),
        ("dead", ["dead", "alive"], "after_crash"),
        ("crash type", ["Damage only", "Injury", "Fatal"], "severity"),
    ],
)
def test_a_header_counts_only_if_the_values_agree(header, values, meaning):
    column = from_cells([*values] * 100)
    assert recognise({header: column}, named("plain"), {})[header].meaning == meaning


def test_a_new_language_is_one_file(tmp_path):
    shutil.copytree(ROOT / "src/crashsev", tmp_path / "crashsev")
    (tmp_path / "crashsev/schema/lexicon/hu.toml").write_text(
        '[headers]\nroad = ["utca"]\n[severity]\nslight = ["könnyű"]\nserious = ["súlyos"]\n'
        'fatal = ["halálos"]\n',
        "utf-8",
    )
    script = (
        "from crashsev.schema import lexicon, scales;"
        "print(lexicon.header_meanings('UTCA')[0], *scales.in_usual_order(['HALALOS', 'Konnyu']))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == ["road", "Konnyu", "HALALOS"], done.stderr


@each_language
def test_no_language_s_words_give_another_s_road_users_the_wrong_mode(words):
    assert list(words["modes"]) == sorted(lexicon.MODES, key=list(words["modes"]).index)
    for mode, entries in words["modes"].items():
        assert {entry: lexicon.mode(entry) for entry in plain(entries)} == dict.fromkeys(
            plain(entries), mode
        )


@pytest.mark.parametrize(
    ("label", "mode"),
    [
        ("Motorcycle over 500cc rider or passenger", "motorcyclist"),
        ("M/cycle 50cc and under", "motorcyclist"),
        ("Pedal cycle", "cyclist"),
        ("E-scooter rider", "e_scooter"),
        ("Powered personal transporter", "e_scooter"),
        ("Unpowered personal transporter", None),
        ("Scooter under 50cc", "motorcyclist"),
        ("Taxi/Private hire car occupant", "car"),
        ("Bus or coach occupant", "larger_vehicle"),
        ("Driver or rider", "occupant"),
        ("Other non-motorist", None),
    ],
)
def test_a_label_gives_the_way_that_somebody_travelled(label, mode):
    assert lexicon.mode(label) == mode
