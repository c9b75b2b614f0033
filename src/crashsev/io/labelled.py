"""Stata and SPSS files as tables, with labels in place of codes."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from crashsev.io import archives, formats, limits, text
from crashsev.io.dates import DAY_SECONDS
from crashsev.io.scratch import temporary_folder

_BATCH_ROWS = 250_000  # A compressed file is unpacked from its start for each batch.
_QUANTITY_VALUES = 10  # With this many unlabelled values, a column may be a quantity such as age.
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>1(1[89]|2)")
_STATA, _SPSS = np.datetime64("1960-01-01"), np.datetime64("1582-10-14")
_LONGEST_SECONDS = 8_000 * 365 * DAY_SECONDS  # Any more from the start is a placeholder.
# By display format: where the count starts, the seconds in its unit, and what it shows.
_MOMENTS = {
    r"%-?t[cC][hH][hH].*": (_STATA, 0.001, pa.time32("s")),
    r"%-?t[cC].*": (_STATA, 0.001, pa.timestamp("s")),
    r"%-?t?d.*": (_STATA, DAY_SECONDS, pa.date32()),
    r"(DATETIME|YMDHMS)[\d.]*": (_SPSS, 1, pa.timestamp("s")),
    r"[AEJS]?DATE\d*": (_SPSS, 1, pa.date32()),
    r"TIME[\d.]*": (_SPSS, 1, pa.time32("s")),
}


def batches(path: Path, encoding: str | None, code_page: str | None) -> Iterator[pa.Table]:
    """Without an `encoding`, a Stata file from before Unicode is in `code_page`."""
    with temporary_folder() as folder:
        file = path if path.is_file() else archives.copy(path, folder / "table")
        is_stata = path.suffix.lower() == ".dta"
        with file.open("rb") as opened:
            is_old = is_stata and not _UNICODE_STATA.match(opened.read(formats.HEAD_BYTES))
        encoding = encoding or (code_page if is_old else None)
        read = partial(
            pyreadstat.read_dta if is_stata else pyreadstat.read_sav,
            str(file),
            encoding=encoding and formats.iconv_name(encoding),
            disable_datetime_conversion=True,
        )
        try:
            yield from _batches(path, read)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            is_text = re.search("encoding|character set", str(error))
            raise (formats.undecodable if is_text else formats.damaged)(path) from error


def _batches(path: Path, read: Any) -> Iterator[pa.Table]:
    _, about = read(metadataonly=True)
    limits.refuse_past(path, about.number_columns, limits.MAX_COLUMNS, "columns")
    labels: dict[str, Mapping[Any, str]] = {}
    for offset in count(0, _BATCH_ROWS):
        frame, _ = read(row_offset=offset, row_limit=_BATCH_ROWS)
        if frame.empty:
            return
        if not offset:
            labels = {n: _shown(own, frame[n]) for n, own in about.variable_value_labels.items()}
        columns = [_column(frame[name], name, about, labels.get(name)) for name in frame]
        yield pa.table(columns, list(frame))
        if len(frame) < _BATCH_ROWS:
            return


def _column(values: Any, name: str, about: Any, labels: Mapping[Any, str] | None) -> pa.Array:
    storage = about.readstat_variable_types[name]
    if labels:
        codes, distinct = values.factorize()
        spell = _spell_single if storage == "float" else text.spell
        spelt = [labels.get(value, spell(value)) for value in distinct.tolist()]
        return pa.array([*spelt, ""], pa.string()).take(codes % (len(spelt) + 1))
    if storage == "string":
        return pa.array(values.to_numpy(object), pa.string(), from_pandas=True)
    numbers = values.to_numpy(float, na_value=np.nan)
    for pattern, moment in _MOMENTS.items():
        if re.fullmatch(pattern, about.original_variable_types[name] or ""):
            return _moments(numbers, *moment)
    return pa.array(numbers.astype(np.float32 if storage == "float" else float), from_pandas=True)


def _spell_single(value: float) -> str:
    """Stata's usual precision, in which 0.1 widens to 0.10000000149."""
    return text.spell(float(str(np.float32(value))))


def _shown(labels: Mapping[Any, str], values: Any) -> dict[Any, str]:
    """What stands for each labelled code. A quantity keeps its numbers, and has no words."""
    labels = {code: label for code, label in labels.items() if label.strip()}
    bare = [value for value in values.dropna().unique().tolist() if value not in labels]
    if len(bare) < max(_QUANTITY_VALUES, len(labels)) or isinstance(bare[0], str):
        return labels
    least, most = min(bare), max(bare)

    def is_amount(code: Any, label: str) -> bool:
        """0="None" and 97="97 or older" are amounts. 0="Unknown" and 999="Refused" are not."""
        if isinstance(code, str) or re.match(text.MISSING, label.lower()):
            return code == 0 and label.lower() in ("none", "nil")
        return code == 0 or least < code < most or bool(re.search(r"\d", label))

    return {code: "" for code, label in labels.items() if not is_amount(code, label)}


def _moments(numbers: np.ndarray, epoch: np.datetime64, unit: float, kind: pa.DataType) -> pa.Array:
    seconds = np.round(numbers * unit)
    is_blank = ~(abs(seconds) < _LONGEST_SECONDS)
    moments = epoch + np.where(is_blank, 0, seconds).astype("timedelta64[s]")
    return pa.array(moments, mask=is_blank).cast(kind)
