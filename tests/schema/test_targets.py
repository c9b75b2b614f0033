"""The target is known, or asked for. It is never guessed."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashsev.support.errors import Question
from helpers import opened, town

PLACES = {"Slight": 0, "Serious": 1, "Fatal": 2}


def with_counts(*headers, unhurt=False):
    """Columns that count the slightly injured, the seriously injured and the killed."""
    rows = town(400)
    y = rows.pop("severity").map(PLACES) - unhurt * (rows.index % 3 == 0)
    counts = {header: (y == place) * (1 + rows.index % 2) for place, header in enumerate(headers)}
    return rows.assign(**counts), y


@given(st.permutations([0, 1, 2]) | st.permutations(["alma", "korte", "szilva"]))
def test_labels_of_no_known_order_get_the_same_question_however_common_each_is(labels):
    rows = town(200)
    rows["severity"] = rows["severity"].map(dict(zip(PLACES, labels)))
    with pytest.raises(Question) as asked:
        opened(rows)
    assert re.findall(r"'(\w+)' \(\d+\)", str(asked.value)) == sorted(map(str, labels))
    assert re.findall(r"--(?:order|ksi) (\S+)", str(asked.value)) == [
        "CLASS",
        "CLASS",
        "CLASS,",
        "'a|b'",
    ]


def test_the_start_of_ksi_is_asked_for_and_not_taken_from_the_shares():
    rows = town(200).replace({"severity": PLACES})
    with pytest.raises(Question, match="--ksi CLASS"):
        opened(rows, order=[0, 1, 2])


@pytest.mark.parametrize("unhurt", [False, True])
@pytest.mark.parametrize(
    "headers",
    [
        ("Minor_Injury", "Severe_Injury", "Deaths"),
        ("Heridos leves", "Heridos graves", "Fallecidos"),
        ("Leichtverletzte", "Schwerverletzte", "Getötete"),
        ("軽傷者数", "重傷者数", "死者数"),
    ],
)
def test_counts_of_the_injured_and_the_killed_make_the_target(headers, unhurt):
    rows, y = with_counts(*headers, unhurt=unhurt)
    data = opened(rows).data
    assert data.y.tolist() == (y + unhurt).tolist()
    assert data.is_ksi.tolist() == (y > 0).tolist()
    assert not set(headers) & data.inputs.keys()


@pytest.mark.parametrize(
    "spell",
    [lambda n: n.where(n > 0), lambda n: np.where(n, "Yes", "No"), lambda n: np.where(n, "X", "")],
)
def test_a_count_may_be_a_flag_or_be_blank_for_none(spell):
    rows, y = with_counts("slightly injured", "seriously injured", "killed", unhurt=True)
    for name in rows.columns[-3:]:
        rows[name] = spell(rows[name])
    assert opened(rows).data.y.tolist() == (y + 1).tolist()


@pytest.mark.parametrize(
    "headers",
    [
        ("Minor_Injury", "Severe_Injury", "halott"),
        ("Minor_Injury", "sulyos", "Deaths"),
        ("Minor_Injury", "seriously injured at the scene", "Deaths"),
    ],
)
def test_counts_that_may_leave_out_ksi_crashes_are_asked_about(headers):
    with pytest.raises(Question, match="--count CLASS=COLUMN") as asked:
        opened(with_counts(*headers)[0])
    assert all(repr(header) in str(asked.value) for header in headers)


def test_a_declared_meaning_completes_the_counts():
    rows, y = with_counts("Minor_Injury", "Severe_Injury", "halott")
    assert opened(rows, meaning={"halott": "killed"}).data.y.tolist() == y.tolist()


def test_a_scale_that_is_not_of_injuries_is_no_target():
    rows = town(300).rename(columns={"severity": "Damage severity"})
    with pytest.raises(Question, match="--target COLUMN"):
        opened(rows.replace({"Fatal": "Serious"}))


def test_a_scale_that_is_often_blank_gives_way_to_a_full_one_or_is_asked_about():
    rows = town(300)
    rows["worst injury"] = rows["severity"].where(rows.index % 2 == 0)
    assert opened(rows).data.declaration.target == "severity"
    with pytest.raises(Question, match=r"is '\(blank\)' in 150 rows"):
        opened(rows.drop(columns="severity"))


def test_two_scales_that_disagree_are_asked_about():
    rows = town(300).rename(columns={"severity": "injury severity 1"})
    rows["injury severity 2"] = rows["injury severity 1"].to_numpy()[::-1]
    with pytest.raises(Question, match="--target COLUMN"):
        opened(rows)


def test_a_publisher_s_known_codes_are_put_in_their_order():
    rows = town(300)
    y = rows.pop("severity").map(PLACES)
    data = opened(rows.assign(Vakavuusko=y.map({0: 0, 1: 2, 2: 1}))).data
    assert (data.y.tolist(), data.classes[data.first_ksi]) == (y.tolist(), "Fatal")


@pytest.mark.parametrize(
    ("labels", "said"),
    [(["Serious", "Fatal"], "deaths alone"), (["Damage only", "Injury"], "lesser injuries")],
)
def test_a_ksi_that_is_not_the_usual_one_is_said(labels, said):
    rows = town(300).assign(severity=np.resize(labels, 300))
    assert said in opened(rows).records.counts.notes[0]


def test_a_count_that_only_some_years_have_is_asked_about():
    rows, _ = with_counts("Minor_Injury", "Severe_Injury", "Deaths")
    years = {"2020": rows[:200], "2021": rows[200:].rename(columns={"Severe_Injury": "sulyos"})}
    with pytest.raises(Question, match=r"'Severe_Injury', 'sulyos'.*every file needs"):
        opened(years)
    assert len(opened(years, meaning={"sulyos": "seriously_injured"}).data) == 400


def test_counts_of_the_seriously_injured_and_the_killed_alone_are_enough():
    rows, y = with_counts("spare", "seriously injured", "killed")
    assert opened(rows.drop(columns="spare")).data.is_ksi.tolist() == (y > 0).tolist()


def test_a_finer_scale_is_taken_only_if_it_holds_all_the_deaths():
    rows = town(300)
    rows["sulyossag"] = rows["severity"]
    rows["severity"] = rows["severity"].replace(["Slight", "Serious"], "Injury")
    assert opened(rows).data.declaration.target == "sulyossag"
    rows.loc[rows["severity"].eq("Fatal").idxmax(), "sulyossag"] = "Slight"
    assert opened(rows).data.declaration.target == "severity"
