"""The Python interface, and the steps whose cost could outgrow the rows."""

import pandas as pd

import crashsev
from common import dataset, main, seconds
from crashsev.data.copies import near_copies
from crashsev.data.loading import load
from crashsev.schema.options import DataOptions


def fit(path):
    frame = pd.read_csv(path)
    return seconds(lambda: crashsev.fit(frame))


def classifier(path):
    X = pd.read_csv(path, parse_dates=["date"]).drop(columns="time")
    y, groups = X.pop("severity"), X.pop("crash_id")
    return seconds(lambda: crashsev.SeverityClassifier().fit(X, y, groups=groups))


def planned(schemes, *arguments):
    """The sources, and then the function's name."""
    *sources, function = arguments
    others = [schemes] * (function == "before_after")
    return seconds(lambda: getattr(crashsev, function)(sources, *others), repeats=3)


def link(folder):
    return seconds(lambda: load(folder, DataOptions()))


def copies(rows):
    data = dataset(f"simulated_{rows}")
    return seconds(lambda: near_copies(data), repeats=3)


if __name__ == "__main__":
    main(globals())
