import json

import numpy as np
import pandas as pd
import pytest

import crashsev
from helpers import cli, frame

# Whether somebody who died had taken anything is mostly recorded as unknown.
MONTGOMERY = {"ACRS Report Type", "Non-Motorist Substance Abuse", "At Fault"}


def audit(source, *options):
    return json.loads(cli("audit", source, "--json", *options))["findings"]


def of_kind(findings, kind, level=None):
    return [f for f in findings if f["kind"] == kind and level in (None, f["level"])]


@pytest.fixture
def audited(tmp_path):
    def audited(rows):
        rows.to_csv(tmp_path / "a.csv", index=False)
        return audit(tmp_path / "a.csv")

    return audited


@pytest.fixture
def single():
    """One row per crash, with nothing wrong."""
    return frame(6000).drop_duplicates("crash_id").reset_index(drop=True)


def gain(finding):
    return finding["inflation"]["with"]["ksi_auc"] - finding["inflation"]["without"]["ksi_auc"]


def test_a_clean_file_raises_no_leak_and_the_audit_admits_its_limits(audited, single):
    findings = audited(single)
    assert {f["kind"] for f in findings if f["level"] != "cannot tell"} == set()
    assert of_kind(findings, "outcome", "cannot tell")


@pytest.mark.parametrize("dropped", [[], ["crash_id"]])
def test_shared_crashes_are_found_and_measured(dropped, audited):
    (finding,) = of_kind(audited(frame(1500).drop(columns=dropped)), "shared_crashes", "leak")
    assert gain(finding) > 0.1


def test_duplicates_under_fresh_ids_are_found(audited, single):
    doubled = pd.concat([single, single]).assign(crash_id=np.arange(2 * len(single)))
    assert gain(of_kind(audited(doubled.drop(columns="time")), "duplicates", "leak")[0]) > 0.1
    assert gain(of_kind(audited(doubled), "shared_crashes", "leak")[0]) > 0.1


def test_giveaways_are_found_whatever_their_names(audited, single):
    ksi, chance = single["severity"] != "Slight", np.random.default_rng(0).random(len(single))
    rows = single.assign(
        form=np.where(ksi ^ (chance < 0.03), "long", "short"),
        walked=np.where(ksi, 0, chance < 0.15),
        filled=np.where(single["severity"] == "Fatal", chance, np.nan).round(2),
    )
    found = of_kind(audited(rows), "gives_target_away")
    assert [f["columns"] for f in found] == [["form"], ["walked"], ["filled"]]
    assert gain(found[0]) > 0.2


def test_a_leak_with_no_measurable_effect_is_not_headed_leak(audited, single):
    rows = single.assign(hospital=np.random.default_rng(0).choice(["A", "B"], len(single)))
    (finding,) = (f for f in of_kind(audited(rows), "outcome") if f["columns"])
    assert (finding["level"], finding["columns"]) == ("warning", ["hospital"])


def test_drift_counts_every_row_though_many_crashes_share_a_minute(audited, single):
    late = single["date"] >= "2019"
    rows = single.assign(date=np.where(late, "2020-01-", "2019-01-") + single["date"].str[8:])
    rows["time"] = rows["time"].str[:2] + ":00"
    rows.loc[late & (rows.index % 4 == 0), "severity"] = "Serious"
    (finding,) = of_kind(audited(rows), "drift")
    assert f"{(rows['severity'][late] != 'Slight').mean():.1%} in 2020" in finding["message"]


def test_mangled_ids_drift_and_recoding_are_found(audited, single):
    late = single["date"] >= "2020"
    rows = single.assign(
        crash_id="2.01E+12",
        light=single["light"].where(~late, single["light"].str[:2] + "1"),
        severity=single["severity"].where(~late | (single.index % 5 > 0), "Serious"),
    )
    rows.loc[0, ["crash_id", "driver_age"]] = "A1", "about 40"
    findings = audited(rows)
    assert of_kind(findings, "mangled_ids")[0]["columns"] == ["crash_id"]
    assert of_kind(findings, "drift", "warning")
    assert (
        "in 1 row, where it counts as unknown: see row 1."
        in of_kind(findings, "unreadable")[0]["message"]
    )
    assert [f["columns"] for f in of_kind(findings, "recoding", "warning")] == [["light"]]
    assert not of_kind(findings, "shared_crashes", "leak")


def test_with_nothing_to_go_by_it_says_that_it_cannot_tell(audited, single):
    findings = audited(single[["light", "area", "road_user", "speed_limit", "severity"]])
    assert {
        f["level"] for f in findings if f["kind"] in ("shared_crashes", "duplicates", "drift")
    } == {"cannot tell"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shared", "giveaways"),
    [
        ("addis/RTA Dataset.csv", True, set()),
        ("other/leeds_2009.csv", True, set()),
        ("other/montgomery_non_motorists.csv", False, MONTGOMERY),
        (
            "other/brazil_prf_datatran2020.zip",
            False,
            {"mortos", "feridos", "feridos_leves", "feridos_graves", "ilesos"},
        ),
    ],
)
def test_the_real_files_leaks_are_found_untold(name, shared, giveaways, mirror):
    findings = audit(mirror / name)
    assert bool(of_kind(findings, "shared_crashes", "leak")) == shared
    screened, named = (
        {name for f in of_kind(findings, kind) for name in f["columns"]}
        for kind in ("gives_target_away", "outcome")
    )
    assert screened <= giveaways <= screened | named


def test_york_s_17_inputs_raise_no_leak(mirror):
    printed = cli("audit", "york")
    assert "Leaks found: none" in printed
    assert "'accident_index'" in printed
    assert "'time' changes partway" in printed


def test_a_recoding_is_dated_to_its_month(audited, single):
    late = single["date"] >= "2019-02-15"
    rows = single.assign(light=single["light"].where(~late, single["light"].str[:2] + "1"))
    assert "at about 2019-02." in of_kind(audited(rows), "recoding")[0]["message"]


def test_the_score_without_a_leak_uses_no_other_summary_of_its_table(single):
    crashes = single[:1500]
    is_hurt = (crashes["severity"] != "Slight") | (crashes.index % 10 == 0)
    people = crashes.loc[is_hurt.index[is_hurt].repeat(2), ["crash_id"]]
    seats = np.random.default_rng(0).choice([f"seat {n}" for n in "abcdefgh"], len(people))
    found = crashsev.audit({"crashes": crashes, "casualties": people.assign(seat=seats)}).findings
    fair = {one.inflation["without"]["ksi_auc"] for one in found if one.inflation}
    assert len(fair) == 1 and fair.pop() < 0.7
