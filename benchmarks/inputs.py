"""Making the benchmark's input files."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from common import dataset, main
from crashsev.data import simulated
from crashsev.io.columns import Categories
from crashsev.preprocessing.splitting import split
from crashsev.schema.declaration import Simulation
from crashsev.settings.sections import Split


def simulated_csv(path, rows):
    table = pa.table(simulated.generate(Simulation(rows=rows, seed=7)))
    pa.csv.write_csv(table, path)
    return {}


def saved_as(source, path):
    """A CSV file in the format that the path names. In a GIS file, the points are the geometry."""
    import pyogrio.raw
    import pyreadstat
    import shapely

    frame, suffix = pd.read_csv(source), Path(path).suffix
    if suffix in (".geojson", ".gpkg", ".shp"):
        points = shapely.to_wkb(shapely.points(frame.pop("longitude"), frame.pop("latitude")))
        table = pa.Table.from_pandas(frame).append_column("geometry", pa.array(points))
        pyogrio.raw.write_arrow(
            table, path, geometry_name="geometry", geometry_type="Point", crs="EPSG:4326"
        )
    elif suffix in (".dta", ".sav"):
        (pyreadstat.write_dta if suffix == ".dta" else pyreadstat.write_sav)(frame, path)
    else:
        (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
    return {}


def linked_csvs(folder, rows):
    """Simulated crashes, their vehicles, and a person in each of those."""
    columns = simulated.generate(Simulation(rows=rows, seed=7))
    vehicles = pa.table({name: own.cast(pa.string()) for name, own in columns.items()}).to_pandas()
    vehicles["unit_no"] = vehicles.groupby("crash_id").cumcount() + 1
    people = ["driver_age", "driver_sex"]
    tables = {
        "crashes": vehicles.drop_duplicates("crash_id").drop(
            columns=["unit_no", "vehicle_type", *people]
        ),
        "vehicles": vehicles[["crash_id", "unit_no", "vehicle_type"]],
        "people": vehicles[["crash_id", "unit_no", *people]],
    }
    Path(folder).mkdir()
    for name, table in tables.items():
        pa.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), f"{folder}/{name}.csv")
    return {}


def repeated_csv(path, source, copies):
    """A national file's crashes many times over, each copy with ids of its own."""
    with zipfile.ZipFile(source) as archive, Path(path).open("wb") as out:
        header, *rows = archive.read(archive.namelist()[0]).splitlines(keepends=True)
        out.write(header)
        for copy in range(int(copies)):
            out.writelines(b"%d" % (1990 + copy) + row[4:] for row in rows)
    return {}


def addis_sides(folder):
    """The inputs and the split by crash that `crashsev fit addis` uses."""
    data = dataset("addis")
    columns = {
        n: np.array(v.labels)[v.codes] if isinstance(v, Categories) else v
        for n, v in data.inputs.items()
    }
    for side, rows in zip(("train", "test"), split(data, Split())):
        pd.DataFrame(columns).assign(y=data.y).iloc[rows].to_csv(
            Path(folder, f"{side}.csv"), index=False
        )
    return {}


def wide_csv(path, columns):
    """Half categories and half numbers, of which two tell of severity."""
    rng, rows = np.random.default_rng(0), 1500
    table = {
        f"v{at}": rng.choice(list("abcde"), rows) if at % 2 else rng.normal(size=rows).round(2)
        for at in range(int(columns) - 1)
    }
    risk = 0.5 * table["v0"] + 0.5 * (table["v1"] == "a") + rng.logistic(size=rows)
    table["severity"] = np.array(["Slight", "Serious", "Fatal"])[np.digitize(risk, [1.7, 3.7])]
    pd.DataFrame(table).to_csv(path, index=False)
    return {}


if __name__ == "__main__":
    main(globals())
