"""A pandas data frame as columns of text."""

from typing import Any

import pyarrow as pa

from crashsev.io import text
from crashsev.io.headers import Wanted
from crashsev.io.text import Table, Text
from crashsev.support.errors import InputError

_FEW_ROWS = 32  # Up to here, plain Python beats the fixed cost of Arrow's calls.


def from_frame(frame: Any, wanted: Wanted) -> Table:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"expected a data frame or a path, got {type(frame).__name__}")
    if frame.empty:
        raise InputError("the data frame is empty")
    names = [str(name).strip() for name in frame.columns.tolist()]
    chosen = [index for index, name in enumerate(names) if wanted(name)] or range(len(names))
    if len({names[index] for index in chosen}) < len(chosen):
        raise InputError("the data frame has two columns of one name")
    if len(frame) <= _FEW_ROWS:
        cells = [_cells(column) for _, column in frame.items()]
        return {names[index]: text.from_cells(cells[index]) for index in chosen}
    return {names[index]: from_series(frame.iloc[:, index]) for index in chosen}


def _cells(column: Any) -> list[Any]:
    import pandas as pd

    return ["" if pd.isna(cell) is True else cell for cell in column]


def from_series(column: Any) -> Text:
    codes, distinct = column.factorize()
    spelt = pa.array([*map(text.spell, distinct.tolist()), ""], pa.string())
    return text.text(codes % len(spelt), spelt)
