"""Reading, cleaning and predicting, beside pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

from common import main, seconds
from crashsev import load_model
from crashsev.data import cleaning
from crashsev.data.loading import read_records
from crashsev.data.sources import fetch
from crashsev.io.columns import Categories
from crashsev.schema.declaration import Source, builtin


def read_and_clean(path):
    """Every column, with labels for the codes of those that `york` declares."""
    declaration = builtin("york")
    return _median(lambda: read_records(declaration, {"crashes": [Path(path)]}, {}), path)


def read_with_pandas(path):
    from crashsev.schema import national

    stats19 = national.named("stats19")
    wanted = stats19.among([*cleaning.columns(builtin("york")), stats19.crash_id, *stats19.areas])

    def read():
        frame = pd.read_csv(path, dtype={"Accident_Index": str}, low_memory=False)
        frame = frame[list(filter(wanted, frame))].rename(columns=stats19.field)
        for name in frame.columns.intersection(list(stats19.book)):
            book = stats19.book[name]
            labels = {int(code): book[code] for code in book if code.lstrip("-").isdigit()}
            frame[name] = frame[name].map(labels)
        frame["speed_limit"] = frame["speed_limit"].mask(frame["speed_limit"].isin([-1, 99]))
        return frame.dropna(subset="accident_severity")

    return _median(read, path)


def _median(work, path):
    return seconds(work, 9 if Path(path).stat().st_size < 5e7 else 3)


def dft_extract(folder):
    request = Source(dft={"years": [2015], "areas": ["York"]})
    return seconds(lambda: fetch(request, Path(folder), Path(folder)))


def predict_with_pandas(folder, path, out):
    """`read_csv`, the fitted model with no checks of its input, and pandas' own writer."""
    model, frame = load_model(folder), pd.read_csv(path, parse_dates=["date"])
    inputs = {"date (month)": frame["date"].dt.month.to_numpy(np.float32)}
    inputs["time (hour)"] = frame["time"].str[:2].astype(np.float32).to_numpy()
    frame["date (weekday)"] = frame["date"].dt.day_name()
    for name, kind in (model.declaration.inputs | {"date (weekday)": "category"}).items():
        if kind == "category":
            codes, labels = pd.factorize(frame[name])
            inputs[name] = Categories(codes, tuple(labels))
        elif kind == "number":
            inputs[name] = frame[name].to_numpy(np.float32)
    p = model.ensemble.predict_proba(inputs)
    scored = {
        "predicted": np.array(model.classes)[model.ensemble.decide(p)],
        "p_ksi": p[:, 1:].sum(1),
    }
    scored |= {f"p_{name}": column for name, column in zip(model.classes, p.T)}
    table = pd.DataFrame(scored).join(frame[model.declaration.key])
    writers = {".xlsx": table.to_excel, ".parquet": table.to_parquet}
    writers.get(Path(out).suffix, table.to_csv)(out, index=False)
    return {}


def predict_in_python(folder, path, rows):
    model, frame = load_model(folder), pd.read_csv(path, nrows=int(rows), keep_default_na=False)
    return seconds(lambda: model.predict_proba(frame), repeats=201 if int(rows) == 1 else 1)


if __name__ == "__main__":
    main(globals())
