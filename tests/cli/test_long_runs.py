"""A command that runs for long: what it shows, and what it leaves if it is stopped."""

import re
import subprocess
import sys

import pytest

from helpers import ROOT

# The command, held up for good at one function.
HELD_UP = """
import pkgutil, sys, time
from crashsev.cli.app import main
from crashsev.support import progress

def hold(*_, **__):
    print("held", file=sys.stderr, flush=True)
    time.sleep(600)

module, name = sys.argv.pop(1).split(":")
setattr(pkgutil.resolve_name(module), name, hold)
progress.EVERY_SECONDS = 0.05
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "held_at", "step"),
    [
        ("fit", "crashsev.pipeline.result:write_report", "Writing the report"),
        ("predict", "crashsev.io.ownership:claim", "Scoring, at row 3,000"),
    ],
)
def test_it_shows_its_step_and_leaves_no_scratch_when_terminated(
    command, held_at, step, fitted, tmp_path
):
    source, model, _ = fitted
    arguments = [source, "--out", tmp_path, "-S", "best.candidates=[ridge]"]
    if command == "predict":
        arguments = [model, source, "--out", tmp_path / "p.csv"]
    script = [sys.executable, "-c", HELD_UP, held_at, command, *arguments]
    with subprocess.Popen(script, cwd=ROOT / "src", stderr=subprocess.PIPE, text=True) as process:
        assert any("held" in line for line in process.stderr)
        shown = next(line for line in process.stderr if line.strip())
        scratch = list(tmp_path.glob("*.part"))
        process.terminate()
    assert re.fullmatch(rf"\[\d+ s\] {step}\n", shown)
    assert len(scratch) == 1
    assert process.returncode == 143
    assert list(tmp_path.iterdir()) == []
