"""The pipeline's steps on one source, in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from crashsev.config import Settings
from crashsev.discovery.choices import Choices
from crashsev.discovery.opening import Origin, SourceData, open_source
from crashsev.params import check_fit
from crashsev.preparation.trials import Plan
from crashsev.support.errors import quoted
from crashsev.support.progress import doing
from crashsev.support.schema import expanded, overlay
from crashsev.support.threads import blas_threads_for
from crashsev.training.checking import check_run

if TYPE_CHECKING:
    from crashsev.api.result import Result

# `fit` sets two quick models beside `best`. The papers' are a setting away.
DEFAULTS = {"resamplers": ["none"], "classical": {"models": ["ordered_logit", "lightgbm"]}}


def fit(
    source: Origin,
    *,
    target: str | None = None,
    order: Sequence[Any] = (),
    ksi: Any = None,
    count: Mapping[str, str | Sequence[str]] | None = None,
    weight: str | None = None,
    only: Mapping[str, Any] | None = None,
    group: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    borrow: str | None = None,
    day_first: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    crs: str | None = None,
    settings: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> "Result":
    """Train and test a model, as `crashsev fit` does.

    Each crash stays on one side of the split, and columns that give the target away are left out.
    Where a hold-out would test under 200 KSI crashes, every row is scored by cross-validation.

    Parameters
    ----------
    source : DataFrame, dict of DataFrame, path, list of paths or str
        Raw records: tables that link, years that stack, or both, as frames, files, folders or
        zips. Or a YAML declaration, or a built-in data set's name.
    target : str, optional
        The severity column, if its name and labels do not show it.
    order : sequence, optional
        The classes, least severe first, if they are neither an ordered categorical nor a usual
        scale. "a|b" merges two labels.
    ksi : label, optional
        The least severe class that counts as killed or seriously injured.
    count : mapping, optional
        In place of a target: each class, least severe first, and the columns that count it.
    weight : str, optional
        The column of a survey's sampling weights.
    only : mapping, optional
        For each of these columns, the value or values of the rows to keep.
    group : str or sequence of str, optional
        The columns that together identify a crash.
    exclude : str or sequence of str, optional
        Columns that are not to be inputs.
    borrow : str, optional
        A built-in data set of the same national format, to borrow from.
    day_first : bool, optional
        How to read 01/02/2024.
    decimal : {".", ","}, optional
        The decimal mark of numbers such as 1,234.
    encoding : str, optional
        That of text files that are neither Unicode nor Windows-1252.
    crs : str, optional
        The system of projected coordinates, such as "EPSG:27700", for links to a street map.
    settings : mapping, optional
        Keys of params.yaml, nested or dotted, such as ``{"split.by": "date"}``. Under `custom`,
        a `class` may be the class itself.
    verbose : bool, default=False
        Whether to print what was decided about the data, before training.

    Returns
    -------
    Result
        The scores, the tables and the model. Nothing is written until its `save`.

    Examples
    --------
    >>> result = fit("simulated", settings={"best.candidates": ["ridge"]})
    >>> result.metrics["best"]["none"]["ksi_auc"] > 0.6
    True
    """
    choices = Choices.among(locals())
    chosen = Settings.parse(overlay(DEFAULTS, expanded(settings or {})), "settings")
    source_data = open_source(source, choices)
    declaration = source_data.data.declaration
    check_fit(chosen, declaration, declaration.title)
    check_run(chosen, [declaration.paper])
    plan = Plan.of(source_data.data, chosen.split)
    # Imported late, so that a fault in the file or the options is reported at once.
    from crashsev.api.testing import train_and_test
    from crashsev.discovery.leaks import screen

    # Only training rows have a say in which columns are used. Declared ones are the user's choice.
    doing("Screening the columns for leaks")
    leaks = screen(source_data.data[plan.final])
    screened = source_data.without(leaks) if source_data.drafted else source_data
    if verbose:
        print(*_describe(screened), sep="\n", flush=True)
    kept = {name: why for name, why in leaks.items() if name in screened.data.declaration.inputs}
    with blas_threads_for(len(source_data.data)):
        return train_and_test(source_data, screened, kept, plan, chosen, _call(choices, settings))


def _describe(source: SourceData) -> Iterator[str]:
    """What was decided about the data."""
    data, d = source.data, source.data.declaration
    yield from source.records.ledger.lines()
    keys = " or ".join(quoted(key, 5) for key in (d.group, d.moment) if key)
    together = f"Rows that share {keys} stay together" if keys else "Nothing ties rows together"
    yield f"A row is one {d.row}. {together}: {data.groups.max() + 1:,} groups."
    counts = (f"{name!r} ({(data.y == label).sum():,})" for label, name in enumerate(d.classes))
    yield f"Target {d.target!r}: {' < '.join(counts)}"
    weighted = f", weighted by {d.weight!r}" if d.weight else ""
    yield f"KSI: {quoted(d.classes[d.first_ksi :])} ({data.ksi_share:.1%} of rows{weighted})"
    for link in d.links:
        yield f"{'Summarised' if link.many else 'Joined'} {link.table!r}, by {quoted(link.on)}"
    if d.date:
        yield f"The crash's date is {d.date!r}"
    if data.latitude is not None and data.longitude is not None:
        north, east = np.nanmedian(data.latitude), np.nanmedian(data.longitude)
        placed_by = quoted(dict.fromkeys(d.coordinates or ()))
        sides = "south" if north < 0 else "north", "west" if east < 0 else "east"
        middle = (f"{abs(value):.7g} {side}" for value, side in zip((north, east), sides))
        yield f"The crashes lie around {', '.join(middle)}, by {placed_by}"
    yield from (f"Unknown in {name!r}: {quoted(codes)}" for name, codes in d.unknown.items())
    for kind in dict.fromkeys(d.inputs.values()):
        columns = [name for name in d.inputs if d.inputs[name] == kind]
        yield f"Inputs ({kind}): {quoted(columns, 60)}"
    yield from (f"Left out {quoted(names)}: {reason}" for reason, names in d.reasons().items())


def _call(choices: Choices, settings: Mapping[str, Any] | None) -> str:
    """The call that would rebuild the result."""
    options = vars(choices) | {"settings": settings}
    given = [f"{name}={value!r}" for name, value in options.items() if value or value is False]
    return f"crashsev.fit({', '.join(['source', *given])})"
