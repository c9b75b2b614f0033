"""`crashsev sites`: crashes in, the places to look at first out."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from crashsev.data import periods
from crashsev.data.loading import load
from crashsev.io import exports, ownership
from crashsev.io.files import replacing
from crashsev.io.ownership import check_out
from crashsev.safety import sites as ranked
from crashsev.safety.crashes import Crashes
from crashsev.schema.options import DataOptions
from crashsev.support.errors import InputError, counted, require
from crashsev.support.progress import doing

_GAPS_SHOWN = 5
_SHOWN = ["rank", "name", "crashes", "ksi", "expected_ksi_per_year", "stands_out"]


def sites(
    sources: list[str], out: Path, options: Mapping[str, Any], top: int, radius: float, force: bool
) -> None:
    require("--top", top, 1 <= top <= 1000, "from 1 to 1,000")
    require("--radius", radius, 10 <= radius <= 5000, "from 10 to 5,000 metres")
    write = exports.writer_for(out)
    check_out(out, map(Path, sources), force)
    source = load(sources, DataOptions.among(options))
    data, table, notes = source.data, source.every_column(), source.counted()
    check_out(out, (Path(file.path) for file in data.declaration.files), force=True)
    if data.weight is not None:
        raise InputError("a survey's sample cannot count the crashes at any one place")
    if (crashes := Crashes.of(data, table, radius)) is None:
        found = (f"{note}." for note in source.records.counts.notes)
        advice = (
            "If two of its columns hold them, name those with --meaning COLUMN=latitude and "
            "--meaning COLUMN=longitude, or with northing and easting."
        )
        raise InputError(" ".join(["the data has no usable coordinates.", *found, advice]))
    if crashes.too_coarse and not ranked.can_rank(crashes):
        raise InputError(
            f"the coordinates of {counted(crashes.too_coarse)} are rounded too coarsely for places "
            f"of {radius:g} m radius. Give finer ones, or a larger --radius."
        )
    if not ranked.can_rank(crashes):
        raise InputError(
            f"ranking places needs {ranked.LEAST_CRASHES} crashes with coordinates, of which "
            f"{ranked.LEAST_KSI} are KSI, but there are {len(crashes):,} and {crashes.is_ksi.sum()}"
        )
    projected = "the coordinates are projected. Name their system with --crs EPSG:CODE"
    is_mapped = out.suffix.lower() == ".geojson"
    if is_mapped and not crashes.in_degrees:
        raise InputError(f"GeoJSON needs latitudes and longitudes, but {projected}")

    doing("Ranking places")
    found = ranked.sites(data, table, crashes, top, radius)
    if found.empty:
        raise InputError(f"{ranked.why_none(radius)} Give more years, or a larger --radius.")
    written = pa.Table.from_pandas(found, preserve_index=False).replace_schema_metadata()
    written = written.cast(pa.schema(map(_as_text, written.schema)))
    if is_mapped:
        written = written.append_column(exports.LATITUDE, written["latitude"])
        written = written.append_column(exports.LONGITUDE, written["longitude"])
    with replacing(out) as scratch:
        write(scratch, [written])
        ownership.claim(out.parent, {out.name: scratch})

    span, shown = f" over {crashes.years:.1f} years", found[_SHOWN]
    if not crashes.years > 0:
        span, shown = "", found[[name.removesuffix("_per_year") for name in _SHOWN]]
        notes.append(
            "There is no date or year, so expected_ksi is for a period as long as the file's"
        )
    notes += [f"{gap}" for gap in periods.gaps(data, table)[:_GAPS_SHOWN]]
    if not crashes.in_degrees:
        notes.append(f"There are no map links, and metres are assumed: {projected}")
    print(*notes, *ranked.cautions(crashes), sep="\n", file=sys.stderr)
    ksi = " or ".join(data.classes[data.first_ksi :])
    which = " with a place" * (len(crashes) < data.n_crashes) + span
    print(f"{len(crashes):,} crashes{which}, of which {crashes.is_ksi.sum():,} were KSI ({ksi}).\n")
    print(shown[:10].to_string(index=False, float_format="{:.2f}".format), end="\n\n")
    print(ranked.check_in_words(ranked.check(crashes, top, radius)), ranked.NO_EXPOSURE, sep="\n")
    print(f"{counted(len(found))} written to {out}, with intervals")


def _as_text(field: pa.Field) -> pa.Field:
    return field.with_type(pa.string()) if field.type == pa.large_string() else field
