"""Cutting an area and years out of the Department for Transport's national files."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crashsev.io import text
from crashsev.io.dates import parse_dates, year_first
from crashsev.io.download import DownloadError, NotFoundError, download
from crashsev.io.files import replacing
from crashsev.io.reader import Reader, read_table
from crashsev.io.text import Table
from crashsev.schema import national
from crashsev.schema.declaration import DfT, Paths
from crashsev.support.errors import InputError, quoted

_FORMAT = national.named("stats19")
_ID = str(_FORMAT.crash_id)
_PUBLISHED_AS = {"crashes": "collision", "vehicles": "vehicle", "casualties": "casualty"}
_ALL_YEARS = "1979-latest-published-year"


def extract(request: DfT, mirror: Path, store: Path) -> Paths:
    """Stream the published files through a filter, and return the extracts."""
    folder = store / f"dft-{hashlib.sha256(request.model_dump_json().encode()).hexdigest()[:16]}"
    crashes = _cut(request, "crashes", partial(_asked_for, request), mirror, folder)
    paths: Paths = {"crashes": crashes}
    found = text.stack(
        [_FORMAT.rename(read_table(p, _FORMAT.among([_ID, "date"]))) for p in crashes]
    )
    if absent := sorted(set(request.years) - set(_years(found).tolist())):
        raise _none_for(request, "crashes", absent)
    if request.linked:
        ids = found[_ID].dictionary

        def of_those_crashes(table: Table) -> np.ndarray:
            known = pc.is_in(table[_ID].dictionary, ids).to_numpy(zero_copy_only=False)
            return known[text.codes(table[_ID])]

        for name in ("vehicles", "casualties"):
            paths[name] = _cut(request, name, of_those_crashes, mirror, folder)
    return paths


def _years(table: Table) -> np.ndarray:
    dates = parse_dates(year_first(table["date"], day_first=True))
    return dates.astype("datetime64[Y]").astype(int) + 1970


def _asked_for(request: DfT, table: Table) -> np.ndarray:
    keep = np.isin(_years(table), request.years)
    return keep & _FORMAT.in_areas(table, request.areas) if request.areas else keep


def _none_for(request: DfT, name: str, years: list[int]) -> InputError:
    areas = quoted(request.areas) or "Great Britain"
    return InputError(f"DfT has no {name} for {areas} in {', '.join(map(str, years))}")


def _cut(
    request: DfT, name: str, keep: Callable[[Table], np.ndarray], mirror: Path, folder: Path
) -> list[Path]:
    extracts = []
    for source in _published(request, name, mirror, folder.parent):
        kept = (text.take(batch, keep(_FORMAT.rename(batch))) for batch in Reader().batches(source))
        target = folder / f"{source.stem}.parquet"
        if _write(target, (batch for batch in kept if text.n_rows(batch))):
            extracts.append(target)
    if not extracts:
        raise _none_for(request, name, request.years)
    return extracts


def _write(target: Path, batches: Iterator[Table]) -> bool:
    """Write the batches, if there are any."""
    plain = (pa.table({n: c.dictionary_decode() for n, c in batch.items()}) for batch in batches)
    first = next(plain, None)
    if first is None:
        return False
    with replacing(target) as scratch, pq.ParquetWriter(scratch, first.schema) as writer:
        writer.write_table(first)
        for batch in plain:
            writer.write_table(batch)
    return True


def _published(request: DfT, name: str, mirror: Path, store: Path) -> list[Path]:
    """A file per year while DfT serves them, or else the one file of all years."""

    def filename(span: object) -> str:
        return f"dft-road-casualty-statistics-{_PUBLISHED_AS[name]}-{span}.csv"

    def at_hand(span: object) -> Path | None:
        paths = (folder / filename(span) for folder in (mirror, store))
        return next((path for path in paths if path.is_file()), None)

    def get(span: object) -> Path:
        if not at_hand(span):
            download(f"{request.address}/{filename(span)}", store / filename(span), sha256=None)
        return at_hand(span) or store / filename(span)

    years = sorted(set(request.years))
    try:
        if (mirror / filename(_ALL_YEARS)).is_file() and not all(map(at_hand, years)):
            return [get(_ALL_YEARS)]
        try:
            return [get(year) for year in years]
        except NotFoundError:
            return [get(_ALL_YEARS)]
    except DownloadError as error:
        raise InputError(
            f"could not get DfT's {name} from {request.address} ({error}). "
            f"Put {filename('<year>')} or {filename(_ALL_YEARS)} in {mirror}."
        ) from error
