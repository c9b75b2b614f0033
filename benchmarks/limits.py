"""Go past each stated limit, under a cap on memory and time, and print how it is refused."""

import gzip
import json
import subprocess
import sys
import time
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crashsev.io.limits import MAX_COLUMNS, MAX_ROWS, MAX_UNZIPPED_BYTES
from crashsev.safety.centre_lines import MOST_KM
from crashsev.safety.schemes import MOST_SCHEMES
from measuring import WORK

CAP = ["timeout", "30", "prlimit", f"--data={2 * 2**30}"]
HEADER, ROWS = b"severity,light,speed\n", b"Slight,Day,30\nSerious,Dark,60\n"
HUGE = b"x" * 300_000_000
_MANY_LEVELS = ["day_of_week", "junction_detail", "weather_conditions", "road_type"]


def saved(name, *parts):
    with (
        gzip.open(WORK / name, "wb", 1) if name.endswith("gz") else (WORK / name).open("wb") as out
    ):
        out.writelines(parts)
    return WORK / name


def parquet(name, **columns):
    pq.write_table(pa.table(columns), WORK / name, compression="zstd")
    return WORK / name


def zip_that_swells(name):
    with zipfile.ZipFile(WORK / name, "w") as archive:
        archive.writestr("crashes.csv", HEADER + ROWS)
        archive.getinfo("crashes.csv").file_size = MAX_UNZIPPED_BYTES + 1
    return WORK / name


def many_levels():
    saved("levels.csv", HEADER, *(ROWS.replace(b"Da", b"%d" % i) for i in range(30_000)))
    declaration = b"{files: [{path: levels.csv}], target: severity, order: [Slight, Serious], "
    return saved("levels.yaml", declaration, b"ksi: Serious, inputs: {light: category}}")


def beside_crashes():
    """Commands whose other input is past a limit."""
    schemes = (b"S%d,53,-1,2020\n" % n for n in range(100 * MOST_SCHEMES))
    listed = saved("schemes.csv", b"name,latitude,longitude,opened\n", *schemes)
    yield "Schemes", "before-after", "simulated", "--schemes", listed
    line = {"type": "LineString", "coordinates": [[-60, 53], [60, 53]] * MOST_KM}
    road = {"type": "Feature", "properties": {"name": "Long Road"}, "geometry": line}
    roads = json.dumps({"type": "FeatureCollection", "features": [road]}).encode()
    yield "Kilometres of roads", "corridors", "simulated", "--roads", saved("roads.geojson", roads)
    yield "Columns of a formula", "logit", "york", "--terms", "*".join(_MANY_LEVELS)


def cases():
    many = [ROWS * 100_000] * (MAX_ROWS // 200_000 + 1)
    yield "Rows", saved("rows.csv", HEADER, *many)
    yield "Rows, gzipped", saved("rows.csv.gz", HEADER, *many)
    yield "Rows, in Parquet", parquet("rows.parquet", severity=np.ones(MAX_ROWS + 1, np.int8))
    wide = b",".join(b"c%d" % i for i in range(100 * MAX_COLUMNS)) + b"\n"
    yield "Columns", saved("columns.csv", wide, wide)
    yield "Levels", many_levels()
    classes = [b"%d,Day,30\n" % (i % 200) for i in range(1000)]
    yield "Classes", saved("classes.csv", HEADER, *classes), "--target", "severity"
    yield "Unzipped size", zip_that_swells("large.zip")
    yield "Unzipped size, as xlsx", zip_that_swells("large.xlsx")
    yield "One cell, near the top", saved("top.csv", HEADER, b"Slight,", HUGE, b",30\n", ROWS * 50)
    late = HEADER, ROWS * 50_000, b'Slight,"', HUGE, b'",30\n', ROWS
    yield "One cell, far down", saved("down.csv", *late)
    yield "One cell, gzipped", saved("down.csv.gz", *late[:3], *[HUGE] * 10, *late[4:])
    light = [HUGE.decode(), "Dark"] + ["Day", "Dark"] * 99
    severity = ["Slight", "Serious"] * 100
    yield "One cell, in Parquet", parquet("cell.parquet", severity=severity, light=light)


if __name__ == "__main__":
    print("| Past the limit of | Seconds | Refusal |\n| --- | --- | --- |")
    failed = False
    fits = ((limit, "fit", *arguments) for limit, *arguments in cases())
    for limit, *arguments in (*fits, *beside_crashes()):
        start, command = time.perf_counter(), ["crashsev", *arguments, "--out", WORK / "out"]
        done = subprocess.run([*CAP, *command], capture_output=True, text=True)
        said = (done.stderr.splitlines() or ["none"])[-1].replace(f"{WORK}/", "")
        failed |= done.returncode != 1 or not said.startswith("error: ")
        print(f"| {limit} | {time.perf_counter() - start:.1f} | {said[:200]} |", flush=True)
    sys.exit(failed)
