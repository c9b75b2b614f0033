"""What `sites`, `corridors` and `before_after` give."""

import os
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pandas as pd
import pyarrow as pa
import shapely

from crashsev.io import exports, ownership
from crashsev.io.files import replacing
from crashsev.safety.study_area import PROJECTED
from crashsev.support.errors import InputError

_ROWS_SHOWN = 10  # With the summary, these fit on one screen.


@dataclass(repr=False)
class SafetyResult:
    """A table of places, corridors or schemes, and what it shows.

    Attributes
    ----------
    table : DataFrame
        The rows that the command writes.
    summary : str
        What they show, and how that was tested, in plain words.
    notes : list of str
        How the crashes were counted, and which were left out.

    Examples
    --------
    >>> import crashsev
    >>> crashsev.sites("simulated", top=3).table["rank"].tolist()
    [1, 2, 3]
    """

    table: pd.DataFrame
    summary: str
    notes: list[str]
    _counted: str
    _shown: pd.DataFrame
    _points: pd.DataFrame  # Each row's latitude and longitude, which may be blank.
    _read: list[Path]

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write a .csv, .csv.gz, .xlsx, .parquet or .geojson file, as the command's `--out` does.

        Only `force` replaces a file that crashsev did not write, or that has been edited.
        """
        path = Path(path)
        write, suffix = exports.writer_for(path, links="map"), path.suffix.lower()
        ownership.check_out(path, self._read, force)
        table = self.table
        if suffix in (".xlsx", ".geojson"):  # A long line would not fit in a cell.
            table = table.drop(columns="geometry", errors="ignore")
        written = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
        written = written.cast(pa.schema(map(_as_text, written.schema)))
        if suffix == ".geojson":
            for name, column in self._geometry().items():
                written = written.append_column(name, column)
        with replacing(path) as scratch:
            write(scratch, [written])
            ownership.claim(path.parent, {path.name: scratch})

    def _geometry(self) -> dict[str, pa.Array]:
        if self._points.isna().all(axis=None):
            raise InputError(f"GeoJSON needs latitudes and longitudes, but {PROJECTED}")
        if "geometry" in self.table:
            lines = map(shapely.get_coordinates, shapely.from_wkt(self.table["geometry"]))
            return {exports.LINE: pa.array([line.tolist() for line in lines])}
        names = exports.LATITUDE, exports.LONGITUDE
        return {name: pa.array(own) for name, (_, own) in zip(names, self._points.items())}

    def __repr__(self) -> str:
        shown = self._abridged().to_string(index=False, float_format="{:.2f}".format, na_rep="")
        return "\n\n".join([self._counted, shown, self.summary])

    def _repr_html_(self) -> str:
        shown = self._abridged().to_html(index=False, float_format="{:.2f}".format, na_rep="")
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f"<p>{escape(self._counted)}</p>{shown}<p>{escape(self.summary)}</p><ul>{notes}</ul>"

    def _abridged(self) -> pd.DataFrame:
        """The first rows, and any last one of totals."""
        is_shown = self._shown.index < _ROWS_SHOWN
        is_shown[-1] |= "rank" not in self._shown
        return self._shown[is_shown]


def _as_text(field: pa.Field) -> pa.Field:
    return field.with_type(pa.string()) if field.type == pa.large_string() else field
