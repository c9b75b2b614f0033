"""Writing a table in the form that its file's name says, a batch at a time."""

import gzip
import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from crashsev.io.files import BYTE_ORDER_MARK, FORMULA_STARTS, spreadsheet_safe
from crashsev.support.errors import InputError, listed

Batches = Iterable[pa.Table]
# A GeoJSON batch ends with these two columns, which become its geometry.
LATITUDE, LONGITUDE = "(latitude)", "(longitude)"
LINE = "(line)"  # Or else with this one, of lists of such points.
_SHEET_ROWS = 2**20 - 1  # Excel's limit, less the header.
_MAY_BE_A_FORMULA = f"^[{re.escape(''.join(FORMULA_STARTS))}]"


def writer_for(name: Path, links: str | None = None) -> Callable[[Path, Batches], None]:
    """A name with no suffix gets CSV. In a sheet, the column `links` can be clicked."""
    suffix = ".csv.gz" if name.name.lower().endswith(".csv.gz") else name.suffix.lower()
    if suffix not in ("", ".txt", *_WRITERS):
        raise InputError(f"{name} should end in {listed(_WRITERS)}")
    return partial(_xlsx, links=links) if suffix == ".xlsx" else _WRITERS.get(suffix, _csv)


def _csv(path: Path, batches: Batches, zipped: bool = False, separator: str = ",") -> None:
    with path.open("wb") as file:
        sink = gzip.GzipFile("", "wb", 1, file, mtime=0) if zipped else file
        sink.write(BYTE_ORDER_MARK.encode())
        for number, batch in enumerate(batches):
            safe = pa.table(
                list(map(_safe, batch.columns)), list(map(spreadsheet_safe, batch.column_names))
            )
            options = pa.csv.WriteOptions(include_header=not number, delimiter=separator)
            pa.csv.write_csv(safe, sink, options)
        sink.close()


def _safe(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string():
        return column
    if not pc.any(pc.match_substring_regex(column, _MAY_BE_A_FORMULA)).as_py():
        return column
    return pa.array([cell and spreadsheet_safe(cell) for cell in column.to_pylist()], pa.string())


def _parquet(path: Path, batches: Batches) -> None:
    first = next(batches := iter(batches))
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)


def _xlsx(path: Path, batches: Batches, links: str | None = None) -> None:
    from xlsxwriter import Workbook

    as_text = {"strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(path, {"constant_memory": True, **as_text}) as book:
        sheet, line = book.add_worksheet(), 0
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell[:3]))  # {=...} too.
        for batch in batches:
            if line + len(batch) > _SHEET_ROWS:
                raise InputError(f"a sheet holds {_SHEET_ROWS:,} rows, so write .csv or .parquet")
            if not line:
                sheet.write_row(0, 0, batch.column_names)
            for row in zip(*(column.to_pylist() for column in batch.columns)):
                sheet.write_row(line := line + 1, 0, row)
                if links in batch.column_names:
                    sheet.write_url(line, at := batch.column_names.index(links), row[at])


def _geojson(path: Path, batches: Batches) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        separator = "\n"
        for row in (row for batch in batches for row in batch.to_pylist()):
            feature = {"type": "Feature", "geometry": _geometry(row), "properties": row}
            file.write(separator + json.dumps(feature, ensure_ascii=False))
            separator = ",\n"
        file.write("\n]}\n")


def _geometry(row: dict[str, Any]) -> dict[str, Any] | None:
    if LINE in row:
        return {"type": "LineString", "coordinates": row.pop(LINE)}
    place = [row.pop(LONGITUDE), row.pop(LATITUDE)]
    return None if None in place else {"type": "Point", "coordinates": place}


_WRITERS: dict[str, Callable[[Path, Batches], None]] = {
    ".csv": _csv,
    ".csv.gz": partial(_csv, zipped=True),
    ".tsv": partial(_csv, separator="\t"),
    ".xlsx": _xlsx,
    ".parquet": _parquet,
    ".geojson": _geojson,
}
