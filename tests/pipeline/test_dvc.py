"""The pipeline through DVC, as users run it, in a small project of its own."""

import csv
import json
import re

import pytest

import crashsev
from crashsev.evaluation.metrics import HEADLINE
from crashsev.io.files import read_yaml
from crashsev.models.predictions import Predictions
from helpers import Project, code_blocks, readme_commands

pytestmark = pytest.mark.slow

METRICS = "metrics/simulated.json"
BILSTM = "train_bilstm@simulated"


def stages_run(output):
    return re.findall(r"Running stage '(\w+)@", output)


def bilstm(project):
    return json.loads((project.folder / METRICS).read_text())["bilstm"]


def trained_with(project):
    runs = Predictions.load(project.folder / "data/simulated/predictions/bilstm.parquet").runs
    return {run.about["trained_with"][0] for run in runs.values()}


def stale(project):
    return set(json.loads(project.run("dvc status dvc.yaml --json")))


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
    repro, experiment, diff, compare = (
        line for line in readme_commands() if line.startswith(("dvc", "crashsev compare"))
    )
    project.run(repro)
    assert stages_run(project.run(experiment)) == ["train_bilstm", "evaluate", "report"]
    assert "bilstm" in project.run(diff)
    moved = json.loads(project.run("dvc metrics diff --json"))
    assert {name.split(".")[0] for file in moved.values() for name in file} == {"bilstm"}
    project.run("dvc plots diff")
    page = (project.folder / "dvc_plots/index.html").read_text()
    assert all(f"plots/{name}.csv" in page for name in ("roc", "training", "confusion"))

    review = project.run(compare)
    _, params, code, verdict, *_ = filter(None, review.splitlines())
    assert params == "- **Params changed:** optimizer: adam → dbs_adam"
    assert code == "- **Code changed:** none"
    assert verdict.startswith("**Verdict:**")
    assert "| bilstm | none | log_loss |" in review
    assert "logistic" not in review
    name = project.run("dvc exp list --name-only").split()[0]
    assert project.run(f"crashsev compare HEAD {name}").splitlines()[1:] == review.splitlines()[1:]

    listing = project.run("make READY= experiments")
    assert {"bilstm.simulated_auc", "optimizer", "dbs_adam"} <= set(listing.split())
    assert max(map(len, listing.splitlines())) <= 100
    for command, width in (("dvc dag", 160), (code_blocks("docs/pipeline.md", "sh")[0], 90)):
        assert max(len(line.rstrip()) for line in project.run(command).splitlines()) <= width


def test_an_experiment_on_some_of_the_stages_trains_with_the_optimiser_that_labels_it(project):
    adam = bilstm(project)
    project.run(f"dvc exp run --downstream {BILSTM} -S optimizer=adamw")
    assert trained_with(project) == {"adamw"}
    assert bilstm(project) != adam
    project.run(f"dvc exp run --name unscored --single-item {BILSTM} -S optimizer=adabound")
    assert trained_with(project) == {"adabound"}
    assert "evaluate@simulated" in stale(project)
    assert not list(project.folder.glob("metrics/**/*.json"))
    project.run(
        "dvc exp remove unscored"
    )  # The other tests expect every experiment to have scores.


def test_another_optimiser_s_scores_never_stand_as_adam_s(project):
    adam = bilstm(project)
    project.change({"optimizer": "sgd"})
    assert "optimizer" in project.run(f"dvc status {BILSTM}")
    project.run(f"dvc repro --force --downstream {BILSTM}")
    assert bilstm(project) != adam
    project.run("git checkout params.yaml && dvc repro")
    assert bilstm(project) == adam
    assert project.run("git status --porcelain") == ""


def test_results_can_be_pushed_and_pulled_into_a_clone(project, tmp_path):
    add, push, pull = code_blocks("docs/pipeline.md", "sh")[-1].splitlines()
    project.run(add.replace("/shared/crashsev", str(tmp_path / "remote")))
    project.run(
        f"{push}\ngit clone --quiet . '{tmp_path}/clone' && cp .dvc/config '{tmp_path}/clone/.dvc'"
    )
    clone = Project(tmp_path / "clone")
    clone.run(pull)
    assert (clone.folder / "reports/simulated/report.html").is_file()
    assert stale(clone) == set()


def test_the_manual_s_sweep_keeps_validation_scores_in_a_column_of_their_own(project):
    *sweep, listing, last = code_blocks("docs/experiments.md", "sh")[-1].splitlines()
    project.run("\n".join(sweep).replace("30,300", "30"))
    rows = list(csv.DictReader(project.run(f"{listing} --csv").splitlines()))
    assert {row["classical.trees"] for row in rows} == {"10", "30"}
    for row in rows:
        (column,) = (name for name, cell in row.items() if cell and "ksi_auc" in name)
        assert ("validation" in column) == (row["classical.trees"] == "30")
    assert "split.score=test" in last


def test_a_misspelt_value_lists_the_valid_ones_and_loses_nothing(project):
    output = project.run("dvc exp run -S optimizer=dbs_adma", code=1)
    assert "'adam', 'dbs_adam', 'amsgrad', 'adamw', 'adabound' or 'sgd'" in output
    assert "leaves its value in params.yaml" in output
    assert "Traceback" not in output
    assert project.run("git status --porcelain").split() == ["M", "params.yaml"]


def test_a_queued_experiment_runs_its_own_copy_of_the_code(project):
    with (project.folder / "src/crashsev/pipeline/scoring.py").open("a") as file:
        file.write("evaluate_ = evaluate\n")
        file.write("def evaluate(f, s): evaluate_(f, s); write_json(f.headline, {'edited': 1})\n")
    project.run("dvc exp run --queue --name edited evaluate")
    project.run("git checkout --quiet -- . && dvc exp run --run-all")
    assert "edited" in project.run("dvc metrics diff HEAD edited --json")


def test_an_edit_makes_only_its_users_stale(project):
    (project.folder / "src/crashsev/nn/__pycache__").mkdir(exist_ok=True)
    (project.folder / "src/crashsev/nn/__pycache__/other.pyc").touch()
    assert stale(project) == set()
    for name, retrained in (
        ("reporting/templates/report.html", set()),
        ("nn/optimizers.py", {BILSTM, "train_best@simulated"}),
    ):
        with (project.folder / "src/crashsev" / name).open("a") as file:
            file.write("# Edited.\n")
        found = stale(project)
        assert {stage for stage in found if stage.startswith("train")} == retrained
        assert found


def test_an_unknown_key_is_refused_before_any_stage_runs(project):
    output = project.run("dvc exp run -S +lightgbm.num_leaves=31", code=1)
    assert "lightgbm.num_leaves is not a known key" in output
    assert not stages_run(output)


def test_compare_shows_an_added_model_and_pairs_each_with_a_baseline(project):
    project.change({"classical": {"models": ["logistic", "random_forest", "ridge"]}})
    review = project.run("crashsev compare")
    auc = json.loads((project.folder / METRICS).read_text())["ridge"]["none"]["ksi_auc"]
    assert re.search(rf"\| ridge \| none \| {auc:.4f} \(", review)
    assert "No metric" not in review
    ranking = project.run("crashsev compare --against ridge")
    assert re.search(rf"\| majority \| none \| ksi_auc \| {auc:.4f} \| 0.5000 \|.*worse", ranking)
    assert "| ridge | none |" not in ranking
    assert "Did you mean 'ridge.none'" in project.run(
        "crashsev compare --against ridge.nne", code=1
    )


def test_compare_lists_what_metrics_diff_does_when_the_committed_file_is_out_of_date(project):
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
    mine = project.folder / "src/custom/mine.py"
    mine.write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "class Mine(DummyClassifier):\n"
        "    def __init__(self): super().__init__(strategy='constant', constant=1)\n"
    )
    project.run("git add src/custom/mine.py")
    asked = "-S +custom.mine.class=mine.Mine -S 'classical.models=[mine]'"
    try:
        project.run(f"dvc exp run --queue --name own {asked} evaluate")
        project.edit("src/custom/mine.py", "constant=1", "constant=0")
        project.run("dvc exp run --run-all")
        made = json.loads(project.run("dvc metrics diff HEAD own --json"))[METRICS]
        assert made["mine.none.ksi_recall"]["new"] == 1
        project.run("git rm --quiet --force --cached src/custom/mine.py")
        # An experiment's copy lacks the file, and must not take the workspace's.
        output = project.run(f"dvc exp run --temp {asked}", code=1, PYTHONPATH=str(mine.parent))
        assert "`git add` it" in output
    finally:
        project.run("git reset --quiet && rm src/custom/mine.py")


def test_a_module_outside_src_custom_is_refused_with_the_upgrade_step(project):
    mine = project.folder / "src/mine.py"
    mine.write_text("from sklearn.dummy import DummyClassifier as Mine")
    asked = "-S +custom.mine.class=mine.Mine -S 'classical.models=[mine]'"
    try:
        for stages in ("", "--single-item train_classical@simulated"):
            output = project.run(f"git checkout params.yaml; dvc exp run {stages} {asked}", code=1)
            assert "src/mine.py. Move that file to src/custom/" in output
    finally:
        mine.unlink()


def test_in_a_fresh_clone_a_broken_model_fails_the_review(project, tmp_path):
    project.run(f"git clone --quiet . '{tmp_path}'")
    clone = Project(tmp_path)
    with (tmp_path / "src/crashsev/models/ensemble.py").open("a") as file:
        file.write("sound = probabilities\nprobabilities = lambda *given: sound(*given)[::-1]\n")
    review = clone.run("crashsev compare --fail-if-worse ksi_auc --model logistic", code=1)
    assert "Rebuilding the predictions of HEAD" in review
    assert re.search(r"\| logistic \| none \| ksi_auc \|.*\| worse on one seed \|", review)
    assert "**Code changed:** src/crashsev/models/ensemble.py" in review
    assert "**Verdict:** worse" in review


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
    by_fit = crashsev.fit(
        fitted[0], settings={"split.test_size": 0.2, "best": Project.QUICK["best"]}
    ).metrics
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
    project.commit()
    output = project.run("make READY=")
    assert "could not get a.csv" in output
    assert "runs on simulated crashes instead" in output
    assert project.run("git status --porcelain").split() == ["??", METRICS, "??", "reports/"]
