"""Every measurement is a process of its own. Memory is the peak of its largest process."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MIRROR = (ROOT / os.environ.get("CRASHSEV_MIRROR", "../shared/data")).resolve()
SCRATCH = tempfile.TemporaryDirectory(prefix="crashsev-bench-")
WORK = Path(SCRATCH.name)
RELEASE = "41638d6"


@dataclass
class Measured:
    seconds: float
    megabytes: float
    note: str = ""

    def __str__(self):
        shown = f"{self.seconds:.3g} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.3g} ms"
        shown = f"{self.seconds:,.0f} s" if self.seconds >= 100 else shown
        return f"{shown}, {self.megabytes:,.0f} MB" + (f" ({self.note})" if self.note else "")


def measure(*command, folder=ROOT, fails=False, released=False):
    """A command's wall time, unless its last line of output is JSON that gives a time.

    `released`, it runs the release's code, on the same libraries.
    """
    environment = os.environ | {"CRASHSEV_MIRROR": str(MIRROR), "DVC_NO_ANALYTICS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    if released:
        environment["PYTHONPATH"] = str(release() / "src")
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        measured = {"seconds": time.perf_counter() - start, "megabytes": usage.ru_maxrss / 1024}
        output.seek(0)
        lines = output.read().splitlines()
    if bool(status) != fails:
        sys.exit("\n".join([shlex.join(map(str, command)), *lines[-30:]]))
    own = [json.loads(line) for line in lines if line.startswith(('{"seconds"', '{"note"'))]
    return Measured(**measured | (own[-1] if own else {}))


def case(script, *arguments, released=False):
    """`released`, it runs the release's own copy of the script."""
    path = (release() if released else ROOT) / "benchmarks" / f"{script}.py"
    return measure(sys.executable, path, *arguments, released=released)


def in_turn(runs, *sides):
    """Each side's median run. They alternate, as a shared machine's speed drifts."""
    rounds = [[side() for side in sides] for _ in range(runs)]
    return [sorted(own, key=lambda one: one.seconds)[runs // 2] for own in zip(*rounds)]


def row(work, ours, peer=None):
    ratio = f"{peer.seconds / ours.seconds:.2f}x" if peer else ""
    print(f"| {work} | {ours} | {peer or ''} | {ratio} |", flush=True)


def clone(revision="HEAD"):
    folder = Path(tempfile.mkdtemp(dir=WORK))
    measure("git", "clone", "--quiet", ROOT, folder)
    measure("git", "checkout", "--quiet", revision, folder=folder)
    return folder


@cache
def release():
    return clone(RELEASE)
