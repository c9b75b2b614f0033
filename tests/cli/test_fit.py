import errno
import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import crashsev
from crashsev.evaluation.metrics import HEADLINE
from crashsev.io.files import read_yaml, write_yaml
from crashsev.reporting import page
from helpers import QUICK_FIT, ROOT, cli, frame


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_fit_says_what_it_decided_and_writes_everything(fitted):
    _, folder, printed = fitted
    for words in (
        "told apart by 'crash_id'. They fill 3,000 rows",
        "KSI: 'Serious', 'Fatal'",
        "Left out 'crash_id': it is an identifier",
    ):
        assert words in printed
    assert tuple(metrics(folder)["best"]["none"]) == HEADLINE
    assert metrics(folder)["best"]["none"]["ksi_auc"] > 0.62
    assert read_yaml(folder / "dataset.yaml")["inputs"]["speed_limit"] == "number"
    assert (folder / "report.html").is_file()


def test_the_declaration_can_be_passed_back_and_edited(quickly_fitted, tmp_path):
    _, folder = quickly_fitted
    cli("fit", folder / "dataset.yaml", "--out", tmp_path / "same", *QUICK_FIT)
    assert metrics(tmp_path / "same") == metrics(folder)
    declaration = read_yaml(folder / "dataset.yaml") | {"costs": [[0, 1, 1], [9, 0, 1], [9, 1, 0]]}
    write_yaml(tmp_path / "mine.yaml", declaration)
    options = ["--exclude", "ROAD USER", "-S", "best.rule=least_cost", "-S", "split.by=date"]
    cli("fit", tmp_path / "mine.yaml", "--out", tmp_path / "same", *options, *QUICK_FIT)
    assert "road_user" not in read_yaml(tmp_path / "same/dataset.yaml")["inputs"]
    assert metrics(tmp_path / "same")["best"]["none"]["ksi_recall"] > 0.8


def messy(rows):
    """Other headers, order, case, padding, decimal mark and date spelling."""
    rows = rows.assign(
        date=pd.to_datetime(rows["date"]).dt.strftime("%d.%m.%Y"),
        latitude=rows["latitude"].str.replace(".", ","),
        light=np.where(rows.index % 2, rows["light"].str.upper(), " " + rows["light"]),
        severity=rows["severity"].str.lower(),
    )
    return rows[rows.columns[::-1]].rename(columns=lambda name: name.upper())


@pytest.fixture(scope="module")
def quickly_fitted(fitted, tmp_path_factory):
    cli("fit", fitted[0], "--out", folder := tmp_path_factory.mktemp("quick"), *QUICK_FIT)
    return fitted[0], folder


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_file_saved_another_way_gives_the_same_result(suffix, quickly_fitted, tmp_path):
    source, folder = quickly_fitted
    path, typed = tmp_path / f"a.{suffix}", pd.read_csv(source, parse_dates=["date"])
    if suffix == "csv":
        body = messy(frame(3000)).to_csv(index=False, sep=";", lineterminator="\r\n")
        path.write_bytes(f"Colisões;;;\r\n\r\n{body};;;\r\n".encode("cp1252"))
    else:
        getattr(typed, "to_excel" if suffix == "xlsx" else "to_parquet")(path, index=False)
    cli("fit", path, "--out", tmp_path / "model", *QUICK_FIT)
    assert metrics(tmp_path / "model") == metrics(folder)
    for name, file in (("clean", source), ("other", path)):
        cli("predict", folder, file, "--out", tmp_path / name)
    clean, other = ((tmp_path / name).read_text().splitlines() for name in ("clean", "other"))
    assert clean[1:] == other[1:]


def test_leaks_are_left_out_without_a_flag_and_bare_numbers_need_an_order(tmp_path):
    rows = frame(3000)
    rows["grade"] = rows.pop("severity").map({"Slight": "", "Serious": "2", "Fatal": "1"})
    rows = rows.assign(
        form=np.where(rows["grade"] == "", "short", "long"), police_attended=rows.index % 2
    )
    rows.loc[:4, "grade"] = "9"
    rows.to_csv(tmp_path / "a.csv", index=False)
    command = ["fit", tmp_path / "a.csv", "--out", tmp_path / "model", "--target", "Grade"]
    assert "'9' (5), and is '(blank)' in" in cli(*command, code=1)
    printed = cli(*command, "--order", "", "--order", "2|1", "--ksi", "2", *QUICK_FIT)
    assert "5 set aside: grade is not one of the classes ('9')" in printed
    assert "Left out 'form': it is not recognised, and it goes strongly" in printed
    assert "Left out 'police_attended'" in printed
    assert metrics(tmp_path / "model")["best"]["none"]["ksi_auc"] < 0.8


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[:0], [], "no rows"),
        (
            lambda rows: rows[:3].assign(severity=["Slight", "Slight", "Fatal"]),
            [],
            "need both KSI and other",
        ),
        (lambda rows: rows.assign(severity="Slight"), [], "only one class"),
        (lambda rows: rows.drop(columns="severity"), [], "--target"),
        (lambda rows: rows.assign(date=["01/02/2020", "03/04/2020"] * 250), [], "--day-first"),
        (None, ["--target", "severty"], "Did you mean 'severity'"),
        (None, ["--target", "crash_id"], "too many for a severity scale"),
        (None, ["--ksi", "Slight"], "--ksi should be one of 'Serious', 'Fatal'"),
        (None, ["--order", "Slight", "--order", "Grave"], "no row has 'Grave'"),
        (None, ["-S", "best.rule=f1"], "'macro_f1', 'balanced_accuracy'"),
        (None, ["-S", "best.rule=least_cost"], "needs costs"),
    ],
)
def test_bad_input_gets_one_clear_line_and_writes_nothing(change, options, message, tmp_path):
    (change or pd.DataFrame)(frame(500)).to_csv(tmp_path / "a.csv", index=False)
    assert message in cli("fit", tmp_path / "a.csv", "--out", tmp_path / "model", *options, code=1)
    assert not (tmp_path / "model").exists()


def test_a_full_disk_leaves_the_previous_model_whole(fitted, tmp_path, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = shutil.copytree(fitted[1], tmp_path / "model")
    before = snapshot(folder)
    monkeypatch.setattr(page, "write_text", no_space)
    assert "No space left" in cli("fit", fitted[0], "--out", folder, *QUICK_FIT, code=1)
    assert snapshot(folder) == before


def test_other_people_s_files_are_never_replaced_or_removed(fitted, tmp_path):
    (tmp_path / "figures").mkdir()
    for name in ("notes.txt", "figures/mine.png", "metrics.json"):
        (tmp_path / name).write_text("mine")
    assert "'metrics.json', which crashsev did not write" in cli(
        "fit", fitted[0], "--out", tmp_path, code=1
    )
    (tmp_path / "metrics.json").unlink()
    before = snapshot(tmp_path)
    cli("fit", fitted[0], "--out", tmp_path, *QUICK_FIT)
    assert snapshot(tmp_path).items() > before.items()


def test_an_edited_declaration_is_kept_unless_forced(fitted, tmp_path):
    folder = shutil.copytree(fitted[1], tmp_path / "model")
    edited = folder / "dataset.yaml"
    edited.write_text(content := f"# My notes.\n{edited.read_text()}split_by: date\n")
    assert "has been edited" in cli("fit", fitted[0], "--out", folder, code=1)
    cli("fit", edited, "--out", folder, *QUICK_FIT)
    assert edited.read_text() == content
    assert crashsev.load_model(folder).declaration.split_by == "date"
    cli("fit", fitted[0], "--out", folder, "--force", *QUICK_FIT)
    assert "My notes" not in edited.read_text()


def test_all_that_is_unclear_is_asked_at_once_and_no_answer_is_offered(tmp_path):
    rows = frame(1000).assign(date=["01/02/2020", "03/04/2020"] * 500)
    rows["gravedad"] = rows.pop("severity").map({"Slight": 3, "Serious": 2, "Fatal": 1})
    rows.to_csv(tmp_path / "a b.csv", index=False)
    command = "fit", tmp_path / "a b.csv", "--out", tmp_path / "model"
    message = cli(*command, code=1)
    assert all(form in message for form in ("--order CLASS", "--ksi CLASS", "--day-first"))
    assert not re.search(r"--(order|ksi) '?\d|crashsev fit", message)
    answers = ["--order", "3", "--order", "2", "--order", "1", "--ksi", "2", "--day-first"]
    assert "KSI: '2', '1'" in cli(*command, *answers, *QUICK_FIT)


@pytest.mark.slow
def test_survey_weights_undo_the_oversampling_of_severe_crashes():
    population = frame(40_000)
    is_ksi = population["severity"] != "Slight"
    # Slight crashes by day are sampled most thinly, which hides darkness's effect.
    chance = np.where(is_ksi, 1, np.where(population["light"] == "Daylight", 0.1, 0.4))
    luck = np.random.default_rng(99).random(40_000)[pd.factorize(population["crash_id"])[0]]
    sample = population.assign(weight=1.0123 / chance)[luck < chance]
    settings = {"classical.models": ["ordered_logit", "knn"], "resamplers": ["none", "threshold"]}
    weighted = crashsev.fit(sample, weight="weight", settings=settings)
    plain = crashsev.fit(sample, settings={"classical.models": [], "best.candidates": ["ridge"]})
    assert "weight" not in (*weighted.model.inputs, *plain.model.inputs)
    risk = [1 - one.model.predict_proba(population)[:, 0].mean() for one in (weighted, plain)]
    assert risk[0] == pytest.approx(is_ksi.mean(), abs=0.015)
    assert risk[1] > 0.4
    dark = [
        one.tables["odds_ratios"].set_index("level").loc["Dark, unlit"] for one in (weighted, plain)
    ]
    assert dark[1]["high"] < 1 < dark[0]["low"] < np.exp(0.8) < dark[0]["high"]
    test, run = weighted.predictions, weighted.predictions.runs["best", "none"]
    expected = roc_auc_score(test.is_ksi, test.p_ksi(run), sample_weight=test.weight)
    assert weighted.metrics["best"]["none"]["ksi_auc"] == pytest.approx(expected, abs=1e-4)
    assert weighted.metrics["majority"]["none"]["accuracy"] == pytest.approx(
        1 - is_ksi.mean(), abs=0.03
    )


def real_sources():
    """The rows of the manual's table of real files."""
    page = (ROOT / "docs/your-data.md").read_text()
    return re.findall(r"^\| `(\w+\.(?:csv|zip)\S*)` \| (?:`(.*?)`|none) \| ([\d.]+) \|", page, re.M)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "options", "auc"), real_sources())
def test_each_real_source_fits_and_predicts_as_the_manual_says(
    name, options, auc, mirror, tmp_path
):
    options = [*shlex.split(options), "-S", "classical.models=[]"]
    printed = cli("fit", mirror / "other" / name, "--out", tmp_path, *options)
    assert metrics(tmp_path)["best"]["none"]["ksi_auc"] == pytest.approx(float(auc), abs=0.0051)
    cli("predict", tmp_path, mirror / "other" / name, "--out", tmp_path / "p.csv")
    assert f"{len(pd.read_csv(tmp_path / 'p.csv')):,} rows read" in printed


def test_the_manual_covers_every_real_source(mirror):
    assert {row[0] for row in real_sources()} == {path.name for path in mirror.glob("other/*")}
