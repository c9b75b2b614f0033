"""Which stages an edit reruns, as the `code` stage's files show it."""

import ast
import re
import sys

import pytest

from crashsev.fingerprint import imported
from helpers import ROOT, Project

NETWORKS = {"train_bilstm", "dbs_adam", "fair_trial", "leak_ladder", "leaderboard", "seed_margins"}
BLENDS = {"train_best", "explain", "leaderboard", "checks", "comparison", "seed_margins"}
RESAMPLED = {"resample", "train_classical", "train_bilstm"}
FIT_KEY = (
    "import functools, sys; sys.path.insert(0, 'src');"
    "from crashsev.studies import runner, variant; from crashsev.studies.fits import protocols;"
    "jobs = [functools.partial(protocols.fit_variants, variant.Variant(model=model))"
    " for model in ('knn', 'lightgbm', 'bilstm')];"
    "print(*map(runner._key, jobs))"
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("project"), {})
    project.run("python src/stage.py code")
    project.commit()
    return project


@pytest.fixture
def project(built):
    yield built
    built.run("git checkout --quiet -- . && git clean --quiet -fd")


def stale(project, **environment):
    project.run("python src/stage.py code", **environment)
    return set(re.findall(r"(\w+)\.yaml", project.run("git status --porcelain fingerprints")))


def refitted(project, edit):
    before = project.run(f'python -c "{FIT_KEY}"').split()
    after = project.run(f'python -c "{FIT_KEY}"', **edit() or {}).split()
    return [name for name, a, b in zip(("knn", "lightgbm", "bilstm"), before, after) if a != b]


def test_comments_docstrings_and_layout_rerun_nothing(project):
    def edit():
        for file in project.folder.glob("src/**/*.py"):
            file.write_text("# New.\n\n" + re.sub(r'"""(?=[A-Z])', '"""New. ', file.read_text()))
        for file in project.folder.glob("src/**/*.yaml"):
            file.write_text(f"# New.\n{file.read_text()}")

    assert refitted(project, edit) == []
    assert stale(project) == set()


@pytest.mark.parametrize(
    ("file", "old", "new", "stages"),
    [
        ("nn/dbs_adam.py", "(0.9, 0.999)", "(0.8, 0.999)", NETWORKS),
        (
            "nn/adabound.py",
            "final_lr: float = 0.1",
            "final_lr: float = 1",
            {"dbs_adam", "fair_trial"},
        ),
        ("methods.yaml", "weight_decay: 0.01", "weight_decay: 0.1", {"dbs_adam", "fair_trial"}),
        ("methods.yaml", "label: Random tree", "label: A tree", {"report"}),
        ("models/boosting.py", "2000", "3000", BLENDS | {"train_classical"}),
        ("reporting/templates/card.html", "Model card", "Card", {"report"}),
        ("studies/published.csv", "3956", "3957", {"dbs_adam", "fair_trial", "rumc"}),
    ],
)
def test_an_edit_reruns_its_users_alone(file, old, new, stages, project):
    project.edit(f"src/crashsev/{file}", old, new)
    found = stale(project)
    if file.endswith(".csv"):  # Every study has the means to read it.
        assert stages <= found
        assert not any(name.startswith("train") for name in found)
    else:
        assert found == stages


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({"classical": {"k": 5}}, {"train_classical", "seed_margins"}),
        ({"optimizer": "dbs_adam"}, {"train_bilstm"}),
        ({"dbs_adam": {"alpha": 0.1}}, set()),
        ({"seed": 1}, {*RESAMPLED, "train_best", "seed_margins"}),
        ({"max_rows": 5000}, {"resample", "train_best", "seed_margins"}),
        ({"resamplers": ["paper", "none"]}, {*RESAMPLED, "seed_margins"}),
        ({"classical": {"models": ["knn"]}}, {"train_classical", "seed_margins"}),
        (
            {"split": {"seed": 1}},
            {"resample", "train_best", "explain", "report", "fair_trial", "seed_margins"},
        ),
        ({"select": {"keep": 5}, "best": {"optimizer": "sgd"}}, set()),
        ({"select": {"method": "anova"}}, {"resample", "train_best", "seed_margins"}),
        ({"best": {"folds": 3}}, {"train_best", "seed_margins"}),
        ({"resampling": {"enn": "unanimous"}}, {"resample", "seed_margins"}),
        ({"custom": {"spare": {"base": "knn"}}}, {"report"}),
    ],
)
def test_a_setting_reruns_the_methods_that_read_it(change, stages, project):
    project.change(change)
    assert stale(project) == stages


def test_a_new_library_version_reruns_its_users(project, tmp_path):
    def install():
        (info := tmp_path / "lightgbm-9.9.dist-info").mkdir()
        (info / "METADATA").write_text("Name: lightgbm\nVersion: 9.9\nRequires-Dist: scipy\n")
        return {"PYTHONPATH": str(tmp_path)}

    assert refitted(project, install) == ["lightgbm"]
    assert stale(project, PYTHONPATH=str(tmp_path)) == BLENDS | {"train_classical"}


def test_a_new_pin_reruns_its_users(project):
    project.edit("constraints.txt", "\ntorch==", "\ntorch==1")
    assert stale(project) == NETWORKS


@pytest.mark.parametrize(
    ("file", "old", "new", "models"),
    [
        ("reading/text.py", "casefold().split()", "lower().split()", ["knn", "lightgbm", "bilstm"]),
        ("nn/bare_adam.py", "(0.9, 0.999)", "(0.8, 0.999)", ["bilstm"]),
        ("studies/differences.py", "Holm's", "the", []),
    ],
)
def test_finished_fits_follow_the_same_fingerprint(file, old, new, models, project):
    assert refitted(project, lambda: project.edit(f"src/crashsev/{file}", old, new)) == models


def test_the_user_s_file_is_followed_into_what_it_imports_and_reads(project):
    (package := project.folder / "src/mine").mkdir()
    (package / "__init__.py").touch()
    (package / "smoothing.txt").write_text("1.0")
    (package / "values.py").write_text("NAME = 'smoothing.txt'")
    (package / "models.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\nfrom . import values\n"
        "class Mine(GaussianNB): pass"
    )
    project.change({"custom": {"mine": {"class": "mine.models.Mine"}}})
    project.change({"classical": {"models": ["mine"]}})
    for file, old, new in (("values.py", "NAME", "FILE"), ("smoothing.txt", "1", "2")):
        stale(project)
        project.run("git add fingerprints")
        project.edit(f"src/mine/{file}", old, new)
        project.run("python src/stage.py code")
        assert "train_classical" in (changed := project.run("git diff --name-only fingerprints"))
        assert "train_b" not in changed
    project.run("git reset --quiet")


@pytest.mark.parametrize("stage", ["report", "train_best", "clean"])
def test_every_module_that_a_stage_loads_is_in_its_fingerprint(stage, project):
    script = f"import sys, crashsev.stages.{stage}; print(*sys.modules)"
    loaded = set(project.run(f'{sys.executable} -c "{script}"').split())
    packages = {name.rpartition(".")[0] for name in loaded}
    ours = {name for name in loaded - packages if name.startswith("crashsev.")}
    assert ours <= imported([f"crashsev.stages.{stage}"])[0].keys()


def test_our_packages_hold_no_code_that_a_fingerprint_would_miss():
    packages = list((ROOT / "src/crashsev").glob("*/**/__init__.py"))
    assert packages
    for path in packages:
        assert [type(line) for line in ast.parse(path.read_text()).body] == [ast.Expr], path
