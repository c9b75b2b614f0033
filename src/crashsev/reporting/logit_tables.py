"""A logit's tables as text to print, as tables for a paper, and as a plot."""

import textwrap
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crashsev.reporting import wording
from crashsev.reporting.style import GREY
from crashsev.reporting.tables import p_value

_HEADINGS = {
    "estimate": "coef",
    "error": "std err",
    "p": "P>|z|",
    "low": "[0.025",
    "high": "0.975]",
}
_FOR_PAPERS = {"label": "Term", "chi2": "Chi-squared", "df": "df", "p_holm": "p (Holm)"}
_FOR_PAPERS |= {"low": "95% from", "high": "to"}
_LEAST_WIDTH = 78  # That of statsmodels' summaries.
_LABEL_LENGTH = 50  # A longer one would leave the plot no room.


class Printed(str):
    """Text that a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)

    def as_text(self) -> str:
        return str(self)


def printed(
    title: str, facts: dict[str, str], parts: Sequence[str], notes: Sequence[str]
) -> Printed:
    """In the layout of statsmodels: facts in two columns, and then tables between rules.

    A fact that is too long for a column goes above them, across the whole width.
    """
    width = max(_LEAST_WIDTH, *(len(line) for part in parts for line in part.splitlines()))
    fill = partial(textwrap.fill, width=width, subsequent_indent="  ")
    gaps = {name: width // 2 - 2 - len(f"{name}:{value}") for name, value in facts.items()}
    top = [fill(f"{name}: {facts[name]}") for name, gap in gaps.items() if gap < 1]
    cells = [f"{name}:{' ' * gap}{facts[name]}" for name, gap in gaps.items() if gap >= 1]
    half = len(cells) // 2
    pairs = zip_longest(cells[:half], cells[half:], fillvalue=" " * (width // 2 - 2))
    top += map("    ".join, pairs)
    blocks = ["\n".join(top), *parts] if facts else parts
    body = f"\n{'-' * width}\n".join(blocks)
    return Printed(
        "\n".join([title.center(width).rstrip(), "=" * width, body, "=" * width, *map(fill, notes)])
    )


def figure(value: float) -> str:
    return f"{value:z.4f}" if not 0 < abs(value) < 0.001 else f"{value:.2e}"


def as_text(table: pd.DataFrame, statsmodels_headings: bool = False) -> str:
    """Its index names the rows, on one line each."""
    forms = {"z": "{:z.3f}".format, "chi2": "{:.2f}".format}
    forms |= dict.fromkeys(["p", "p_holm"], "{:.3f}".format)
    shown = pd.DataFrame(
        {
            name: own.map(forms.get(str(name), figure), "ignore") if own.dtype.kind == "f" else own
            for name, own in table.items()
        }
    )
    shown = shown.rename(
        columns=_HEADINGS if statsmodels_headings else {}, index=lambda x: " ".join(str(x).split())
    )
    return shown.rename_axis(None).fillna("").to_string(col_space=9)


def for_a_paper(table: pd.DataFrame) -> pd.DataFrame:
    """With labels in place of the terms' own names."""
    shown = table.drop(columns="term", errors="ignore")
    forms = {"label": wording.field, "test": wording.field, "p": p_value, "p_holm": p_value}
    shown = shown.assign(
        **{n: shown[n].map(form, "ignore") for n, form in forms.items() if n in shown}
    )
    return shown.rename(columns=lambda name: _FOR_PAPERS.get(name) or wording.heading(name))


def plot(effects: pd.DataFrame) -> Figure:
    """A panel for each class, with a dot for each term, or for each term in each period."""
    classes, terms = list(effects["class"].unique()), list(effects["term"].unique())
    classes = classes[1:] if len(classes) == 2 else classes  # One is the other's mirror image.
    periods = (
        list(effects.groupby("period", sort=False)) if "period" in effects else [("", effects)]
    )
    height = 1.3 + len(terms) * (0.16 + 0.09 * len(periods))
    drawn = Figure(figsize=(3.2 + 2.6 * len(classes), height))
    panels = drawn.subplots(1, len(classes), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, classes):
        axes.axvline(0, color=GREY, linewidth=1)
        for shift, (period, table) in zip(np.linspace(-0.5, 0.5, len(periods) + 2)[1:], periods):
            own = table[table["class"] == name]
            at, reach = own["term"].map(terms.index) + shift, own["high"] - own["effect"]
            axes.errorbar(100 * own["effect"], at, xerr=100 * reach, fmt="o", ms=4, label=period)
        axes.set(title=name, ylim=(len(terms) - 0.5, -0.5))
    labels = effects.drop_duplicates("term")["label"].map(wording.field)
    panels[0].set_yticks(range(len(terms)), [label[:_LABEL_LENGTH] for label in labels])
    drawn.supxlabel("Change in probability, percentage points, with 95% intervals", size="small")
    if len(periods) > 1:
        drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return drawn
