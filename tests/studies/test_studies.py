"""A small cut of every study."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from crashsev.evaluation.metrics import HEADLINE
from crashsev.io.files import read_yaml
from crashsev.models import ordered_logit
from crashsev.preprocessing.splitting import split
from crashsev.reporting.tables import latex
from crashsev.settings.params import Params
from crashsev.settings.sections import Split
from crashsev.studies import differences, sites, stages
from crashsev.studies.logit import Case
from crashsev.studies.runner import Runner
from crashsev.support.validation import overlay
from helpers import MIRROR, ROOT, simulate

NETWORK = {"bilstm": {"units": [8], "dense": 0, "max_epochs": 2, "batch_size": 512}}
TINY = NETWORK | {"classical": {"trees": 10}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The study's metrics. Its files are written in the working folder."""

    def run(name, top=None, **plan):
        params, own = stages.planned(small_params(name, top, **plan), name)
        study = stages.made(name, params, own.model_copy(update=plan), Runner())
        study.folder.mkdir(parents=True)
        for filename, content in study.files.items():
            (study.folder / filename).write_bytes(content)
        return json.loads(json.dumps(study.metrics))

    (tmp_path / "studies").mkdir()
    shutil.copy(ROOT / "studies/dvc.yaml", tmp_path / "studies")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "LOKY_MAX_CPU_COUNT", "1"
    )  # Small fits take less time than a worker's start.
    return run


def small_params(name, top=None, **plan):
    content = overlay(
        read_yaml(ROOT / "params.yaml"), TINY | {"run": ["simulated"], "mirror": str(MIRROR)}
    )
    content["datasets"]["simulated"]["simulate"] = {"rows": 3000}
    content["studies"]["reseeds"] = 2
    content["studies"].get(name, {}).update(plan)
    return Params.parse(overlay(content, top or {}), "params.yaml")


def table(study, name):
    return pd.read_csv(f"reports/studies/{study}/{name}.csv")


@pytest.mark.slow
def test_the_dbs_adam_paper(run, mirror):
    common = NETWORK | {"run": ["addis_casualty"], "resamplers": ["smote"]}
    variants = {
        "experiment_1": {"run": ["addis_casualty_4"]},
        "experiment_4": {"optimizer": "dbs_adam"},
    }
    optimizers = {"dbs_adam": {}, "adam": {"optimizer": "adam"}}
    found = run(
        "dbs_adam",
        seeds=[1, 2],
        common=common,
        variants=variants,
        optimizers=optimizers,
        sweeps={"beta": [0.8]},
    )
    assert list(found) == ["as_published", "leak_free"]
    assert {"experiment_1", "experiment_4", "adam_matched_to_dbs_adam"} <= set(found["leak_free"])
    classes = table("dbs_adam", "table_1")
    assert classes["ours"].tolist() == classes["published"].tolist() == [3956, 6294, 677, 24]
    tested = table("dbs_adam", "table_2").query("row == 'Fatal' and figure == 'test'")
    assert "synthetic" in tested["protocol"].iloc[0]
    assert tested["ours"].iloc[0] > 1000 > 10 > tested["ours"].iloc[1]


@pytest.mark.slow
def test_the_york_paper(run, mirror):
    found = run("rumc", splits=4, folds=2, search={"k": [1, 5], "trees": [10], "attributes": [2]})
    assert tuple(found["knn"]["undersample"]) == HEADLINE
    days = table("rumc", "table_9")
    assert len(days) == 56
    assert days["ours"].tolist() == days["published"].tolist()
    scores = table("rumc", "table_8").query("figure == 'balanced_accuracy'")
    assert scores["ours"].tolist() == pytest.approx(scores["published"].tolist(), abs=0.03)


def test_the_fair_trial(run):
    found = run("fair_trial", seeds=[1, 2], common=NETWORK | {"run": ["simulated"]})
    assert len(found["simulated"]) == 8
    tests = table("fair_trial", "differences")
    assert (tests["low"] <= tests["difference"]).all()
    assert (tests["p_holm"] >= tests["p"]).all()


def test_the_leak_ladder_descends(run):
    found = run(
        "leak_ladder", splits=2, common=TINY | {"run": ["simulated"], "resamplers": ["smote"]}
    )
    rungs = [
        found[protocol]["random_forest"]["macro_f1"]
        for protocol in ("as_published", "by_row", "leak_free")
    ]
    assert rungs[0] > rungs[1] > rungs[2]


@pytest.mark.slow
def test_the_leaderboard(run):
    found = run("leaderboard", splits={"simulated": 2})["simulated"]
    assert set(found) == {"best", "logistic", "logistic_raw", "ridge", "lightgbm", "truth"}
    assert found["best"]["ksi_auc"] == pytest.approx(found["truth"]["ksi_auc"], abs=0.05)
    assert len(table("leaderboard", "steps")) == 6


@pytest.mark.slow
def test_the_leaderboard_on_linked_tables(run, mirror):
    common = TINY | {"best": {"folds": 2}}
    found = run("leaderboard", splits={"york_linked": 2}, common=common, sequence_units=[8])[
        "york_linked"
    ]
    assert (
        found["best"]["ksi_auc"]
        > found["best_local"]["ksi_auc"]
        > found["best_unjoined"]["ksi_auc"] + 0.05
    )
    assert len(table("leaderboard", "sequences")) == 2


def test_the_seed_margins(run):
    found = run("seed_margins")["simulated"]
    assert (
        found["logistic"]["none"]["ksi_auc"] == 0 < found["random_forest"]["undersample"]["ksi_auc"]
    )


VARIANTS = {
    "ridge": {"model": "ridge"},
    "twin": {"model": "ridge"},
    "blind_": {"model": "ridge", "inputs": ["driver_sex"], "label": "Blind"},
    "best": {"model": "best", "best": {"candidates": ["ridge"], "folds": 2}},
}


def test_the_comparison_finds_a_real_difference_and_no_other(run):
    found = run("comparison", run=["simulated"], splits=4, baseline="ridge", variants=VARIANTS)
    tests = table("comparison", "differences").query("metric == 'ksi_auc'").set_index("variant")
    assert tests["verdict"].to_dict() == {
        "twin": "no detectable difference",
        "blind_": "worse",
        "best": "no detectable difference",
    }
    splits = table("comparison", "splits").pivot(index="split", columns="variant", values="ksi_auc")
    gaps = splits["blind_"] - splits["ridge"]
    reach = 3.18245 * gaps.std() * (1 / 4 + 0.25) ** 0.5
    assert tests.loc["blind_", "high"] == pytest.approx(gaps.mean() + reach, abs=0.001)
    assert tests.loc["blind_", "p_holm"] == pytest.approx(3 * tests.loc["blind_", "p"], abs=0.001)
    assert found["differences"]["simulated"]["blind_"]["ridge"]["ksi_auc"]["high"] < 0
    assert {"g_mean", "mcc"} <= found["simulated"]["best"].keys()
    folder = Path("reports/studies/comparison")
    tex = (folder / "differences.tex").read_text()
    assert "Data set & Model & Baseline & Metric & Splits & Score" in tex
    assert "Simulated & Blind & Penalised ordered logit (ridge) & KSI ROC-AUC & 4 &" in tex
    assert "& Splits & KSI ROC-AUC &" in (folder / "scores.tex").read_text()
    assert (folder / "differences.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "differences.png").read_bytes().startswith(b"\x89PNG")


def test_a_difference_is_shown_with_its_sign():
    tests = pd.DataFrame({"difference": [0.012, -0.02], "low": [0.001, -0.05], "high": 0.024})
    typeset = latex(differences.readable(tests.assign(p=0.01, p_holm=0.036)))
    assert "+0.012 & +0.001 to +0.024 & 0.036" in typeset
    assert "$-$0.020 & $-$0.050 to +0.024 & 0.036" in typeset


def test_a_comparison_on_one_split_by_date_has_a_bootstrap_interval(run):
    common = {"split": {"by": "date"}}
    run(
        "comparison",
        run=["simulated"],
        splits=1,
        baseline="ridge",
        variants=VARIANTS,
        common=common,
    )
    blind = table("comparison", "differences").query("metric == 'ksi_auc' and variant == 'blind_'")
    assert blind["low"].item() < blind["difference"].item() < blind["high"].item() < 0


def test_a_comparison_on_validation_rows_never_gets_the_main_run_s_test_rows(run, monkeypatch):
    given, real = [], Runner.run

    def spy(runner, title, jobs):
        given.extend(job.args[0].row for job in jobs.values())
        return real(runner, title, jobs)

    monkeypatch.setattr(Runner, "run", spy)
    top = {"split": {"score": "validation", "seed": 7}}
    found = run("comparison", top, run=["simulated"], splits=2, baseline="ridge", variants=VARIANTS)
    train, _ = split(simulate(3000), Split(seed=7))
    assert len(given) == 8
    assert all(rows.tolist() == train.tolist() for rows in given)
    assert found["scored_on"] == "validation"
    for name in ("differences.tex", "scores.csv", "splits.csv"):
        assert "validation rows" in Path("reports/studies/comparison", name).read_text()


@pytest.mark.slow
def test_trust_measures_the_screen_and_each_promise(run, mirror):
    found = run(
        "trust", screens={300: 2}, fits={600: 2}, sources=["nass"], planted_in=["leeds"], reports=2
    )
    assert found["screen"]["real"] == {"leaks": 1, "caught": 1, "honest": 11, "held_back": 0}
    assert found["screen"]["planted"]["caught"] > 0.8
    assert found["findings"]["all"]["findings"] > 5
    assert found["honest"] == {"300": {"dropped": 0}}
    assert set(found["promises"]["600"]) > {"floor", *HEADLINE}


def test_the_logit_study_sets_the_mixed_model_beside_the_plain_one(run):
    case = {"source": "simulated", "terms": "area + speed_limit", "random": ["speed_limit"]}
    found = run("logit", cases={"own": Case(**case, periods=[2019])}, folds=2, planted=0)["own"]
    assert found["mixed"]["log_likelihood"] >= found["plain"]["log_likelihood"] - 1e-3
    assert abs(found["mixed less plain"]["ksi_auc"]["difference"]) < 0.01
    assert list(found["tests"]) == ["sd(speed_limit)", "2015–2018 against 2019–2022"]


@pytest.mark.slow
def test_sites_rebuilds_what_past_ksi_promised_in_york(run, mirror, monkeypatch):
    monkeypatch.setattr(
        sites,
        "_great_britain",
        lambda study: (one | {"is_london": False} for one in sites._york(study)),
    )
    york = run("sites")["york"]
    assert york["what past KSI promised"]["later_ksi"] > 2.5 * york["past KSI"]["later_ksi"]
    assert york["crashsev sites"]["later_ksi"] > york["past KSI"]["later_ksi"]


@pytest.mark.slow
def test_countries_gives_each_model_the_same_rows(run, mirror):
    pytest.importorskip("catboost")
    found = run("countries", sources=["chicago", "fars"], most_splits=2)
    assert all(0.9 < scores["ksi_auc"] < 1 for scores in found["fars"].values())
    assert set(found["mean"]) == {"catboost", "logistic"}


def test_the_comparison_gives_every_variant_the_same_rule(run):
    variants = {
        "ridge": {"model": "ridge"},
        "weighted": {"model": "ridge", "resamplers": ["class_weight"]},
    }
    more = {"datasets": {"simulated": {"simulate": {"rows": 20_000}}}}
    run("comparison", more, run=["simulated"], splits=3, baseline="ridge", variants=variants)
    tests = table("comparison", "differences").set_index("metric")
    assert tests.loc["balanced_accuracy", "verdict"] == "no detectable difference"
    assert tests.loc["balanced_accuracy", "score"] > 0.42  # Flagging none scores 1/3.
    assert abs(tests.loc["balanced_accuracy", "difference"]) < 0.05


@pytest.mark.slow
def test_the_spot_check_sees_a_moved_figure_and_new_params_and_passes_otherwise(
    run, monkeypatch, capsys
):
    plan = {"run": ["simulated"], "splits": 3, "baseline": "ridge", "variants": VARIANTS}
    params = small_params("comparison", **plan)
    stages.study(params, "comparison")
    assert "worse" in capsys.readouterr().out
    stages.spot_check(params, "comparison")
    assert "dvc commit --force studies/dvc.yaml:comparison" in capsys.readouterr().out

    with pytest.raises(SystemExit):
        stages.spot_check(small_params("comparison", **plan | {"splits": 4}), "comparison")
    assert "comparison: CHANGED: params\n" in capsys.readouterr().out

    monkeypatch.setattr(ordered_logit, "_PENALTIES", (3000,))
    with pytest.raises(SystemExit):
        stages.spot_check(params, "comparison")
    printed = capsys.readouterr().out
    assert "scores.csv" in printed and "dvc commit" not in printed
