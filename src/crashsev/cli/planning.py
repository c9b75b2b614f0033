"""`crashsev sites`, `corridors` and `before-after`: crashes in, one table out."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from crashsev.io import exports
from crashsev.io.ownership import check_out
from crashsev.pipeline.safety_result import SafetyResult
from crashsev.support.errors import counted


def answer(
    work: Callable[[], SafetyResult], out: Path, read: Iterable[str | Path | None], force: bool
) -> None:
    """What would stop `out` from being written is found before the work."""
    exports.writer_for(out)
    check_out(out, (Path(name) for name in read if name), force)
    result = work()
    result.save(out, force)
    print(*result.notes, sep="\n", file=sys.stderr)
    print(result, f"{counted(len(result.table))} written to {out}, with intervals", sep="\n")
