"""`crashsev fit`: options in, a folder out."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crashsev import api
from crashsev.evaluation.intervals import too_few
from crashsev.io.files import parse_yaml
from crashsev.pipeline.output import DECLARATION, check_folder
from crashsev.pipeline.stage import CUSTOM
from crashsev.support.errors import InputError


def fit(
    sources: list[str],
    out: Path,
    options: Mapping[str, Any],
    assignments: Sequence[str],
    force: bool,
) -> None:
    settings = dict(map(_setting, assignments))
    is_refit = not options and [Path(one).resolve() for one in sources] == [
        (out / DECLARATION).resolve()
    ]
    check_folder(out, force, spared=[DECLARATION] if is_refit else [])
    if any(key.startswith("custom") for key in settings):
        sys.path += [str(Path.cwd()), str(CUSTOM.resolve())]  # Where the user's own module may be.
    result = api.fit(sources, **options, settings=settings, verbose=True)
    replace(result, command=shlex.join(["crashsev", *map(_without_path, sys.argv[1:])])).save(
        out, force
    )
    (own,) = result.metrics["best"].values()
    shown = ", ".join(f"{m} {own[m]:.3f}" for m in ("ksi_auc", "balanced_accuracy", "macro_f1"))
    for finding in (finding for finding in result.findings if finding.is_pressing):
        print(f"warning: {finding}")
    rows = f"{result.scored_on} rows" + ", by cross-validation" * result.predictions.cross_validated
    if not too_few(result.predictions):
        print(f"On {len(result.test):,} {rows}: {shown}")
    print(result.answer)
    print(f"The report is {out / 'report.html'}, and the brief is {out / 'brief.html'}")


def _setting(assignment: str) -> tuple[str, Any]:
    """The likes of `best.rule=recall_floor`, as `dvc exp run -S` takes them."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set takes key=value, not {assignment!r}")
    return key.lstrip("+"), parse_yaml(value, assignment)


def _without_path(argument: str) -> str:
    """The report quotes the command, and travels beyond the user's machine."""
    option, equals, value = argument.partition("=") if argument[:2] == "--" else ("", "", argument)
    return option + equals + (Path(value).name if Path(value).is_absolute() else value)
