"""Tables as CSV, Markdown and LaTeX. Text from a user's file stays text in each."""

import re
from collections.abc import Callable

import pandas as pd

from crashsev.io.files import spreadsheet_safe

_MARKUP = re.compile(r"[\\`*\[\]<>|&#!~$@]|(?<![^\W_])_|_(?![^\W_])")
# What pdfLaTeX refuses in text, or sets there as another character.
_AS_MATHS = {"<": "<", ">": ">", "|": "|", "−": "-", "±": r"\pm", "≤": r"\leq", "≥": r"\geq"}
_AS_MATHS |= {"≠": r"\neq", "≈": r"\approx", "∞": r"\infty"}
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # At the start of a row, these would be read as part of the command before it.
    | {"[": "{[}", "*": "{*}"}
    | {sign: f"${command}$" for sign, command in _AS_MATHS.items()}
)
_MINUS = re.compile(r"(?<!\S)-(?=\d)")


def as_csv(table: pd.DataFrame, exact: bool = False) -> str:
    """To four decimals, or if `exact`, to eight significant digits."""
    safe, texts = table.copy(), table.select_dtypes(exclude=["number", "bool"]).columns
    safe[texts] = table[texts].map(lambda x: spreadsheet_safe(x) if isinstance(x, str) else x)
    safe.columns = [spreadsheet_safe(str(name)) for name in table.columns]
    rounded = safe if exact else safe.round(4)
    floats = rounded.select_dtypes("float").columns
    rounded[floats] += 0.0  # Or the sign of a rounding error would show, as -0.0.
    return rounded.to_csv(index=False, lineterminator="\n", float_format="%.8g" if exact else None)


def plain(cell: object) -> str:
    """One line of Markdown that shows `cell` as typed."""
    return _MARKUP.sub(lambda mark: "\\" + mark[0], " ".join(str(cell).split()))


def p_value(p: float) -> str:
    return "under 0.001" if p < 0.001 else f"{p:.3f}"


def markdown(table: pd.DataFrame, decimals: int = 3, padded: bool = False) -> str:
    """A `padded` table also reads well in a terminal."""
    header, *body = _cells(table, decimals, plain)
    rows = [header, ["---"] * len(header), *body]
    if padded:
        widths = [max(map(len, column)) for column in zip(*rows)]
        rows = [list(map(str.ljust, row, widths)) for row in rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def latex(table: pd.DataFrame, decimals: int = 3) -> str:
    """A `tabular`, with the rules of the booktabs package."""

    def escaped(cell: object) -> str:
        return " ".join(str(cell).split()).translate(_LATEX)

    def line(cells: list[str]) -> str:
        return " & ".join(_MINUS.sub("$-$", cell) for cell in cells) + r" \\"

    header, *body = map(line, _cells(table, decimals, escaped))
    columns = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    top = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}", ""])


def _cells(table: pd.DataFrame, decimals: int, escape: Callable[[object], str]) -> list[list[str]]:
    def show(cell: object) -> str:
        if pd.isna(cell):
            return ""
        return f"{cell:z.{decimals}f}" if isinstance(cell, float) else escape(cell)

    return [list(map(show, row)) for row in (table.columns, *table.itertuples(index=False))]
