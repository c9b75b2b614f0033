"""Cross-validation where a hold-out would be too small, and what may be said of the scores."""

import numpy as np
import pytest

import crashsev
from crashsev.pipeline import trials
from crashsev.preprocessing.splitting import TrainTestPlan
from crashsev.settings.sections import Split
from helpers import cli, frame, simulate

QUICK = {"best.candidates": ["ridge"], "classical.models": []}


@pytest.mark.parametrize(("rows", "trials"), [(1000, 5), (9000, 5), (13_000, 1)])
def test_every_row_is_tested_unless_a_hold_out_has_200_ksi_crashes(rows, trials):
    data = simulate(rows)
    plan = TrainTestPlan.of(data, Split())
    assert len(plan.trials) == trials
    assert (sorted(plan.tested) == list(plan.final) == list(range(rows))) == (trials > 1)
    assert not any(set(data.groups[a]) & set(data.groups[b]) for a, b in plan.trials)
    for asked in (Split(by="date"), Split(test_size=0.2)):
        assert len(TrainTestPlan.of(data, asked).trials) == 1


def test_tuning_cross_validates_within_the_training_rows():
    data = simulate(1000)
    assert len(TrainTestPlan.of(data, Split(score="validation")).tested) == pytest.approx(
        800, abs=10
    )


def test_each_fold_is_screened_and_fitted_without_the_rows_that_it_scores(monkeypatch):
    screened, trained, screen, train_all = [], [], trials.screen, trials.train_all
    monkeypatch.setattr(trials, "screen", lambda rows: screened.append(rows.row) or screen(rows))
    monkeypatch.setattr(
        trials,
        "train_all",
        lambda a, b, *more: trained.append((a.row, b.row)) or train_all(a, b, *more),
    )
    result = crashsev.fit(frame(1000), settings=QUICK)
    assert len(trained) == 5
    for seen, (train, test) in zip(screened, trained):
        assert set(seen) == set(train) == set(range(1000)) - set(test)
    assert len(result.train) == len(result.test) == 1000
    assert result.metrics["majority"]["none"]["ksi_auc"] == 0.5
    assert result.model.predict_proba(frame(1000)).mean(0) == pytest.approx(
        np.bincount(result.train.y) / 1000, abs=0.02
    )


def test_too_few_crashes_get_no_verdict_anywhere(tmp_path):
    frame(200).to_csv(tmp_path / "a.csv", index=False)
    printed = cli(
        "fit", tmp_path / "a.csv", "--out", tmp_path / "m", "-S", "best.candidates=[ridge]"
    )
    pages = [(tmp_path / "m" / name).read_text() for name in ("report.md", "report.html")]
    for said in (printed, *pages):
        assert "too few crashes to judge" in said
        assert "than guessing" not in said
    assert "ksi_auc" not in printed


def test_a_class_that_is_never_found_is_named_and_calibration_has_its_yardstick():
    result = crashsev.fit(frame(2000), settings=QUICK | {"best.rule": "likeliest"})
    assert (
        f"never predicts the class Fatal rightly: 0 of {(result.test.y == 2).sum()}."
        in result.answer
    )
    assert "where a perfect model would show" in result.answer


def test_the_table_of_thresholds_meets_its_aim_and_the_recall_floor_is_more_cautious():
    result = crashsev.fit(frame(2500, seed=3), settings={"classical.models": []})
    test = result.predictions
    flagged = test.runs["best", "none"].by_rule["recall_floor"] >= test.first_ksi
    row = result.tables["thresholds"].set_index("aim").loc["95%"]
    assert test.cross_validated
    assert row["found"] / test.is_ksi.sum() == pytest.approx(0.95, abs=0.02)
    assert row["found"] < (flagged & test.is_ksi).sum()
    assert row["false_alarms"] < (flagged & ~test.is_ksi).sum()
