"""`crashsev logit`: crashes and a formula in, a paper's tables out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from crashsev.effects.logit_inputs import Specification
from crashsev.io import ownership
from crashsev.pipeline import observing
from crashsev.pipeline.logit_result import LogitResult
from crashsev.pipeline.output import check_folder
from crashsev.schema.options import DataOptions
from crashsev.support.errors import InputError
from crashsev.support.progress import doing


def logit(
    sources: list[str],
    out: Path,
    options: Mapping[str, Any],
    spec: Specification,
    periods: Sequence[int],
    force: bool,
) -> None:
    check_folder(out, force=True)
    if not force:
        ownership.check_replaceable(out, ["summary.txt", "coefficients.csv"])
    source = observing.load_for(spec, sources, DataOptions.among(options))
    print(*source.counted(), sep="\n")
    rows = observing.with_periods(observing.of_source(source, spec), periods)
    doing("Fitting the logit")
    result = LogitResult.of(rows, spec)
    stable = result.stability(observing.PERIOD) if periods else None
    result.write(out, stable, force)
    print("", result.summary(), *(["", stable] if stable else []), sep="\n")
    print(f"\nThe tables, as CSV and LaTeX, and the plot of marginal effects are in {out}")


def shifters(option: str, given: Sequence[str] | None) -> dict[str, list[str]]:
    """`speed ~ dark + wet` as `{"speed": ["dark + wet"]}`."""
    found: dict[str, list[str]] = {}
    for one in given or ():
        term, tilde, others = one.partition("~")
        if not tilde:
            raise InputError(f"{option} takes a random term, then ~ and other terms, not {one!r}")
        found.setdefault(term.strip(), []).append(others)
    return found
