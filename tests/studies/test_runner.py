import os
import subprocess
import sys
import threading
import time
from functools import partial

import pytest
from distributed import LocalCluster

from crashsev.params import Variant
from crashsev.studies import runner
from crashsev.studies.fits.protocols import fit_variants
from crashsev.studies.runner import Runner
from helpers import SMALL_NETWORK


def finished(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("*.pkl")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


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


def test_a_fit_is_redone_when_its_data_settings_or_code_change(crashes, monkeypatch):
    def key(data=crashes, **settings):
        return runner._key(partial(fit_variants, data, "leak_free", [Variant(**settings)]))

    keys = {key(), key(seed=0), key(seed=1), key(crashes[crashes.row[1:]])}
    assert len(keys) == 3
    monkeypatch.setattr(runner, "_code", lambda: "edited")
    assert key() not in keys


@pytest.mark.filterwarnings("ignore")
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
    assert [remote[i][0].scores for i in jobs] == [local[i][0].scores for i in jobs]
