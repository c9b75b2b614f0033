"""The pipeline through DVC, as users run it, in a small project of its own."""

import json
import re

import pytest

import crashsev
from crashsev.evaluation.metrics import HEADLINE
from crashsev.io.files import read_yaml
from helpers import Project, code_blocks, readme_commands

METRICS = "metrics/simulated.json"


def stages_run(output):
    return re.findall(r"Running stage '(\w+)@", output)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("project"))
    project.run("dvc repro")
    project.commit()
    return project


@pytest.fixture
def project(built):
    yield built
    built.run("git checkout --quiet -- . && dvc checkout --force --quiet", code=None)


def test_the_metrics_have_their_shape_and_a_second_run_does_nothing(project):
    metrics = json.loads((project.folder / METRICS).read_text())
    assert list(metrics) == ["best", "bilstm", "logistic", "random_forest", "majority"]
    assert list(metrics["bilstm"]) == ["none", "undersample"]
    assert tuple(metrics["best"]["none"]) == HEADLINE
    assert not stages_run(project.run("dvc repro"))


def test_a_forced_run_changes_no_byte(project):
    assert len(stages_run(project.run("dvc repro --force"))) == 12
    assert project.run("git status --porcelain") == ""


def test_another_optimiser_moves_only_the_bilstm_and_can_be_reviewed(project):
    output = project.run("dvc exp run -S optimizer=dbs_adam --name trial")
    assert stages_run(output) == ["train_bilstm", "evaluate", "report"]
    moved = json.loads(project.run("dvc metrics diff --json"))
    assert {name.split(".")[0] for name in moved[METRICS]} == {"bilstm"}
    project.run("dvc plots diff")
    page = (project.folder / "dvc_plots/index.html").read_text()
    assert all(f"plots/{name}.csv" in page for name in ("roc", "training", "confusion"))

    review = project.run("crashsev compare")
    assert "| bilstm | none | log_loss |" in review
    assert "logistic" not in review
    by_name = project.run("crashsev compare HEAD trial")
    assert by_name.splitlines()[1:] == review.splitlines()[1:]


def test_the_readme_s_dvc_commands_run(project):
    commands = [line for line in readme_commands() if line.startswith(("dvc", "crashsev compare"))]
    assert len(commands) == 4
    outputs = [project.run(command) for command in commands]
    assert all("bilstm" in output for output in outputs)


def test_the_manual_s_sweep_stays_on_validation_rows_until_its_last_run(project):
    _, _, listing, _ = map(project.run, code_blocks("docs/experiments.md", "sh")[2].splitlines())
    assert {"30", "300"} <= set(listing.split())
    shown = json.loads(project.run("dvc exp show --json"))[1]["experiments"]
    made = [one["revs"][0]["data"] for one in shown]
    swept = [one for one in made if one["params"]["params.yaml"]["data"]["classical"]["trees"] > 10]
    scored_on = [one["metrics"][METRICS]["data"].get("scored_on", "test") for one in swept]
    assert sorted(scored_on) == ["test", "validation", "validation"]


def test_a_misspelt_value_lists_the_valid_ones_and_loses_nothing(project):
    output = project.run("dvc exp run -S optimizer=dbs_adma", code=1)
    assert "'adam', 'dbs_adam', 'amsgrad', 'adamw', 'adabound' or 'sgd'" in output
    assert "leaves its value in params.yaml" in output
    assert "Traceback" not in output
    assert project.run("git status --porcelain").split() == ["M", "params.yaml"]


def test_a_queued_experiment_runs_its_own_copy_of_the_code(project):
    source = "src/crashsev/evaluation/summary.py"
    project.edit(source, 'round(row["value"], 4)', 'round(row["value"], 1)')
    project.run("dvc exp run --queue --name coarse")
    project.run("git checkout --quiet -- . && dvc exp run --run-all")
    made = json.loads(project.run("dvc metrics diff HEAD coarse --json"))[METRICS]
    assert made["best.none.ksi_auc"]["new"] == round(made["best.none.ksi_auc"]["old"], 1)


def test_only_what_an_edit_can_change_is_run_again(project):
    (project.folder / "src/crashsev/nn/__pycache__").mkdir(exist_ok=True)
    (project.folder / "src/crashsev/nn/__pycache__/other.pyc").touch()
    assert json.loads(project.run("dvc status dvc.yaml --json")) == {}
    project.edit("src/crashsev/support/errors.py", "import sys", "import sys  # A comment.")
    assert not stages_run(project.run("dvc repro"))
    project.edit("src/crashsev/nn/bare_adam.py", "(0.9, 0.999)", "(0.8, 0.999)")
    assert stages_run(project.run("dvc repro evaluate")) == ["train_bilstm", "evaluate"]


def test_an_unknown_key_is_refused_before_any_stage_runs(project):
    output = project.run("dvc exp run -S +lightgbm.num_leaves=31", code=1)
    assert "lightgbm.num_leaves is not a known key" in output
    assert not stages_run(output)


def test_compare_shows_an_added_model_and_pairs_each_with_a_baseline(project):
    project.change({"classical": {"models": ["logistic", "random_forest", "ridge"]}})
    review = project.run("crashsev compare")
    auc = json.loads((project.folder / METRICS).read_text())["ridge"]["none"]["ksi_auc"]
    assert re.search(rf"\| ridge \| none \|.*\| {auc:.4f} \(", review)
    assert "No metric" not in review
    ranking = project.run("crashsev compare --against ridge")
    assert re.search(rf"\| majority \| none \| ksi_auc \| {auc:.4f} \| 0.5000 \|.*worse", ranking)
    assert "| ridge | none |" not in ranking
    assert "Did you mean 'ridge.none'" in project.run(
        "crashsev compare --against ridge.nne", code=1
    )


def test_compare_lists_what_metrics_diff_does_when_another_machine_made_the_commit(project):
    content = json.loads((project.folder / METRICS).read_text())
    content["bilstm"]["none"]["ksi_auc"] = 0.1234
    (project.folder / METRICS).write_text(json.dumps(content))
    project.commit()
    try:
        review = project.run("crashsev compare")
        assert "bilstm.none.ksi_auc" in project.run("dvc metrics diff")
        assert "| bilstm.none.ksi_auc | 0.1234 |" in review
        assert "No metric changed" not in review
    finally:
        project.run("git reset --quiet --hard HEAD~")


def test_a_queued_experiment_runs_the_user_s_file_as_it_was_when_queued(project):
    mine = project.folder / "src/mine.py"
    mine.write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "class Mine(DummyClassifier):\n"
        "    def __init__(self): super().__init__(strategy='constant', constant=1)\n"
    )
    project.run("git add src/mine.py")
    asked = "-S +custom.mine.class=mine.Mine -S 'classical.models=[mine]'"
    try:
        project.run(f"dvc exp run --queue --name own {asked}")
        project.edit("src/mine.py", "constant=1", "constant=0")
        project.run("dvc exp run --run-all")
        made = json.loads(project.run("dvc metrics diff HEAD own --json"))[METRICS]
        assert made["mine.none.ksi_recall"]["new"] == 1
        project.run("git rm --quiet --force --cached src/mine.py")
        # As an editable install does, this puts the workspace's src/ on every run's path.
        output = project.run(f"dvc exp run --temp {asked}", code=1, PYTHONPATH=str(mine.parent))
        assert "`git add` it" in output
    finally:
        project.run("git reset --quiet && rm src/mine.py")


def test_in_a_fresh_clone_a_broken_model_fails_the_review(project, tmp_path):
    project.run(f"git clone --quiet . '{tmp_path}'")
    clone = Project(tmp_path)
    clone.edit(
        "src/crashsev/models/ensemble.py",
        "estimator.predict_proba(X))",
        "estimator.predict_proba(X))[::-1]",
    )
    review = clone.run("crashsev compare --fail-if-worse ksi_auc --model logistic", code=1)
    assert "Rebuilding the predictions of HEAD" in review
    assert re.search(r"\| logistic \| none \| ksi_auc \|.*\| worse \|", review)


def test_a_damaged_cached_file_is_named_and_the_advice_mends_it(project):
    expected = (project.folder / METRICS).read_bytes()
    md5 = read_yaml(project.folder / "dvc.lock")["stages"]["train_bilstm@simulated"]["outs"][0][
        "md5"
    ]
    cached = project.folder / ".dvc/cache/files/md5" / md5[:2] / md5[2:]
    cached.chmod(0o644)
    cached.write_bytes(cached.read_bytes()[:2000] + b"\0" * 50 + cached.read_bytes()[2050:])
    cached.chmod(0o444)
    output = project.run(
        "rm data/simulated/predictions/bilstm.parquet; dvc repro; dvc repro -fs evaluate",
        code=1,
    )
    assert "bilstm.parquet is damaged" in output
    project.run(re.search(r"Run `(.+?)`", output)[1])
    assert (project.folder / METRICS).read_bytes() == expected


def test_an_analyst_s_declaration_joins_the_pipeline_as_it_is(fitted, tmp_path):
    declaration = read_yaml(fitted[1] / "dataset.yaml")
    project = Project.create(
        tmp_path, Project.QUICK | {"run": ["mine"], "datasets": {"mine": declaration}}
    )
    project.run("dvc repro evaluate")
    made = json.loads((tmp_path / "metrics/mine.json").read_text())
    by_fit = crashsev.fit(fitted[0], settings={"split.test_size": 0.2}).metrics
    assert made["best"] == by_fit["best"]
    project.change({"datasets": {"mine": {"files": [{"path": str(fitted[0])}]}}})
    assert declaration["files"][0]["sha256"] in project.run("dvc repro", code=1)


def test_without_the_data_make_says_so_and_runs_on_simulated_crashes(server, tmp_path):
    missing = {
        "base": "york",
        "files": [{"path": "a.csv", "sha256": "0" * 64, "urls": [server.url + "/a"]}],
    }
    datasets = Project.QUICK["datasets"] | {"york": missing}
    project = Project.create(
        tmp_path, Project.QUICK | {"run": ["york"], "mirror": "none", "datasets": datasets}
    )
    (tmp_path / "metrics").mkdir()
    (tmp_path / "metrics/york.json").write_text("{}")
    project.run("dvc repro code")
    project.commit()
    output = project.run("make READY=")
    assert "could not get a.csv" in output
    assert "runs on simulated crashes instead" in output
    assert project.run("git status --porcelain").split() == ["??", METRICS, "??", "reports/"]
