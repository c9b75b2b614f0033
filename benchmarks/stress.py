"""Mistreat the pipeline, and check that the next `dvc repro` recovers or names what to do.

It runs on simulated crashes in a scratch project. Only root can mount the small disk to fill.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from crashsev.io.files import read_yaml
from crashsev.pipeline.stage import md5
from helpers import Project

METRICS = "metrics/simulated.json"


def start(project, command):
    return subprocess.Popen(
        command.split(),
        cwd=project.folder,
        env=project.environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def recover(project, expected, what):
    if not (project.folder / "dvc.lock").read_text():  # DVC itself was killed as it wrote that.
        project.run("git checkout dvc.lock")
        what += ", with dvc.lock left empty and checked out again"
    output = project.run("dvc repro", code=None)
    advice = re.search(r"Run `(.+?)`", output)
    if advice:
        project.run(advice[1])
    elif "ERROR" in output:
        sys.exit(f"{what}:\n{output}")
    assert (project.folder / METRICS).read_bytes() == expected, what
    print(
        f"| {what} | same metrics{', after the command that it named' if advice else ''} |",
        flush=True,
    )


def kill_each_stage(project, expected):
    for stage in read_yaml(project.folder / "dvc.yaml")["stages"]:
        command = f"dvc repro --force --single-item {stage}"
        with start(project, command) as process:
            next(line for line in process.stdout if line.startswith("> python"))
            time.sleep(0.3 if stage in ("check", "fetch", "clean", "encode", "split") else 1.5)
            os.killpg(process.pid, 9)
        recover(project, expected, f"Killed in `{stage}`")


def fill_the_disk(project, expected):
    data = project.folder / "data"
    project.run("rm -r data && mkdir data && mount -t tmpfs -o size=256k tmpfs data")
    try:
        assert "No space left" in project.run("dvc repro --force", code=1)
        project.run("mount -o remount,size=200m data")
        recover(project, expected, "The disk filled")
    finally:
        subprocess.run(["umount", data], check=True)
    project.run("dvc checkout")


def two_at_once(project, expected):
    for flag in ("--temp", ""):
        commands = [f"dvc exp run {flag} -S optimizer={name}" for name in ("adamw", "sgd")]
        outputs = [process.communicate()[0] for process in [start(project, c) for c in commands]]
        finished = sum("Ran experiment" in output for output in outputs)
        assert all("Ran experiment" in output or "ERROR" in output for output in outputs)
        project.run("git checkout --quiet params.yaml")
        recover(
            project, expected, f"Two `dvc exp run {flag}` at once, of which {finished} finished"
        )


def damage_the_cache(project, expected):
    for stage, name, later in (
        ("split", "split/rows.npz", "training"),
        ("train_bilstm", "predictions/bilstm.parquet", "scoring"),
    ):
        checksum = md5(path := project.folder / "data/simulated" / name)
        cached = project.folder / ".dvc/cache/files/md5" / checksum[:2] / checksum[2:]
        cached.chmod(0o644)
        cached.write_bytes(cached.read_bytes()[::-1])
        cached.chmod(0o444)
        path.unlink()
        with (project.folder / f"src/crashsev/pipeline/{later}.py").open("a") as source:
            source.write("EDITED = True  # So that the stage runs, and reads the damaged file.\n")
        recover(project, expected, f"The cached output of `{stage}` damaged")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        project = Project.create(Path(folder))
        project.run("dvc repro")
        project.commit()
        expected = (project.folder / METRICS).read_bytes()
        print("| Mistreatment | The next `dvc repro` |\n| --- | --- |")
        for mistreat in (kill_each_stage, two_at_once, damage_the_cache, fill_the_disk):
            if mistreat is not fill_the_disk or os.geteuid() == 0:
                mistreat(project, expected)
