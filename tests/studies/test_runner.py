import os
import subprocess
import sys
import threading
import time
import warnings
from functools import partial

import grimp
import pytest
from distributed import LocalCluster

from crashsev.studies.fits.protocols import fit_variants
from crashsev.studies.fits.variant import Variant
from crashsev.studies.runner import Runner
from crashsev.support import progress
from helpers import ROOT, SMALL_NETWORK


def finished(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("*.pkl")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_fit_runs_no_code_of_the_studies_that_its_checksum_leaves_out():
    graph = grimp.build_graph("crashsev", cache_dir=None)
    imported = graph.find_upstream_modules("crashsev.studies.fits", as_package=True)
    assert not imported & graph.find_descendants("crashsev.studies")


def test_progress_counts_the_fits_in_place_of_an_earlier_step(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.01)
    with progress.showing_progress():
        progress.doing("Reading")
        Runner(tmp_path).run("Naps", {0: partial(time.sleep, 0.3)})
    during = capsys.readouterr().err.partition("already done")[2]
    assert "Naps: 0 of 1 fits" in during and "Reading" not in during


def test_a_fit_is_redone_when_the_user_s_code_or_a_pin_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src/custom").mkdir(parents=True)
    keys = {Runner().key(partial(abs, 1))}
    for name in ("src/custom/mine.py", "src/custom/weights.txt", "constraints.txt"):
        (tmp_path / name).write_text("1")
        keys.add(Runner().key(partial(abs, 1)))
    assert len(keys) == 4


def test_finished_fits_survive_a_kill_and_the_rerun_does_the_rest(tmp_path, capsys):
    script = (
        "import sys, time, functools, pathlib; from crashsev.studies.runner import Runner;"
        "jobs = {i: functools.partial(time.sleep, 0.3 + i / 1000) for i in range(12)};"
        "Runner(pathlib.Path(sys.argv[1])).run('Naps', jobs)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path], start_new_session=True
    ) as process:
        wait_for(lambda: finished(tmp_path))
        os.killpg(process.pid, 9)
    before = finished(tmp_path)
    Runner(tmp_path).run("Naps", {i: partial(time.sleep, 0.3 + i / 1000) for i in range(12)})
    assert f"{len(before)} of 12 fits are already done" in capsys.readouterr().err
    assert finished(tmp_path).items() >= before.items()
    assert len(finished(tmp_path)) == 12


def test_a_fit_is_redone_when_its_data_or_a_setting_that_it_reads_changes(crashes):
    def key(data=crashes, **settings):
        return Runner().key(partial(fit_variants, data, "leak_free", [Variant(**settings)]))

    assert key() == key(seed=0) == key(classical={"k": 5}) == key(dbs_adam={"alpha": 0.1})
    others = key(seed=1), key(crashes[crashes.row[1:]]), key(bilstm={"lr": 0.1}), key(model="knn")
    assert len({key(), *others}) == 5


def test_a_fit_s_warning_is_shown_even_when_the_fit_is_reused(tmp_path):
    for _ in range(2):
        with pytest.warns(UserWarning, match="in 1 of the fits: it did not converge"):
            (again := Runner(tmp_path)).run(
                "One", {0: partial(warnings.warn, "it did not converge")}
            )
        assert again.warnings == {"it did not converge": 1}


@pytest.mark.slow
def test_a_cluster_runs_the_user_s_own_file_as_it_now_is(crashes, tmp_path):
    script = (
        "import sys, functools, pathlib; from crashsev.studies.runner import Runner;"
        "from crashsev.studies.fits.protocols import fit_variants; from helpers import simulate;"
        "from crashsev.studies.fits.variant import Variant;"
        "variant = Variant(model='mine', custom={'mine': {'class': 'mine.Mine'}});"
        "job = functools.partial(fit_variants, simulate(500), 'leak_free', [variant]);"
        "print(Runner(cluster=sys.argv[1]).run('Mine', {0: job})[0][0].confusion.sum(0).argmax())"
    )
    (tmp_path / "src/custom").mkdir(parents=True)
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for constant in (1, 2):
            (tmp_path / "src/custom/mine.py").write_text(
                "from sklearn.dummy import DummyClassifier\n"
                "class Mine(DummyClassifier):\n"
                "    def __init__(self):\n"
                f"        super().__init__(strategy='constant', constant={constant})"
            )
            printed = subprocess.check_output(
                [sys.executable, "-B", "-c", script, cluster.scheduler_address],
                cwd=tmp_path,
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), "src/custom"])},
            )
            assert int(printed) == constant


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(crashes, tmp_path):
    variants = [
        Variant(**SMALL_NETWORK, model=model, seed=seed)
        for model in ("random_forest", "bilstm", "lightgbm")
        for seed in range(4)
    ]
    jobs = {
        i: partial(fit_variants, crashes, "leak_free", [variant])
        for i, variant in enumerate(variants)
    }
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        victim, done_at_kill = next(iter(cluster.workers.values())), []

        def kill():
            wait_for(lambda: finished(tmp_path / "cluster"))
            os.kill(victim.pid, 9)
            done_at_kill.append(len(finished(tmp_path / "cluster")))

        threading.Thread(target=kill, daemon=True).start()
        remote = Runner(tmp_path / "cluster", cluster.scheduler_address).run("Remote", jobs)
    assert done_at_kill[0] < len(jobs)
    local = Runner(tmp_path / "local").run("Local", jobs)
    for i in jobs:  # The cluster's workers are held to AVX2, and this process is not.
        assert remote[i][0].scores == pytest.approx(local[i][0].scores, abs=1e-3)
