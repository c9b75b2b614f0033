"""Data and commands that many tests use."""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from crashsev.cli.app import main
from crashsev.data import simulated
from crashsev.data.cleaning import clean
from crashsev.data.deriving import encode
from crashsev.data.loading import load
from crashsev.io import text
from crashsev.io.files import read_yaml, write_yaml
from crashsev.pipeline import stage
from crashsev.schema.declaration import Simulation, builtin
from crashsev.schema.options import DataOptions
from crashsev.support.validation import overlay

ROOT = Path(__file__).parents[1]
MIRROR = (ROOT / (os.environ.get("CRASHSEV_MIRROR") or "../shared/data")).resolve()
SMALL_NETWORK = {"bilstm": {"units": [16, 8], "dense": 8, "max_epochs": 4, "lr": 0.01}}

# For a test of what `fit` reads or writes, and not of its model.
QUICKLY = {"best.candidates": ["ridge"], "classical.models": [], "split.test_size": 0.2}
QUICK_FIT = [f"-S{key}={value}" for key, value in QUICKLY.items()]


def simulate(rows, seed=0):
    declaration, table = builtin("simulated"), simulated.generate(Simulation(rows=rows, seed=seed))
    return encode(clean(declaration, {"crashes": [table]}))


def frame(rows, seed=0):
    """Simulated records as a data frame of text."""
    return pd.DataFrame(cells(simulated.generate(Simulation(rows=rows, seed=seed))))


def town(n=900, seed=0, years=(2019, 2021)):
    """A row for each crash, at 60 junctions of an English town, with nothing amiss."""
    rng = np.random.default_rng(seed)
    days = pd.date_range(f"{years[0]}-01-01", f"{years[1]}-12-31")
    junction = (60 * rng.random(n) ** 2).astype(int)
    light = rng.choice(["Daylight", "Dark"], n)
    risk = rng.logistic(size=n) + (light == "Dark")
    rows = {
        "crash_id": np.arange(n) + 500_000,
        "date": np.sort(rng.choice(days, n)).astype("datetime64[D]").astype(str),
        "time": [f"{hour:02}:{rng.integers(60):02}" for hour in rng.integers(5, 23, n)],
        "latitude": (52.3137 + junction % 8 * 0.0113).round(5),
        "longitude": (-1.4261 + junction // 8 * 0.0171).round(5),
        "road": [f"Street {number % 20}" for number in junction],
        "light": light,
        "speed_limit": rng.choice([20, 30, 40], n),
        "age": rng.integers(17, 90, n),
        "severity": np.array(["Slight", "Serious", "Fatal"])[np.digitize(risk, [2, 4])],
    }
    return pd.DataFrame(rows)


def opened(source, **options):
    return load(source, DataOptions.among(options))


def cells(table):
    return {name: column.to_pylist() for name, column in table.items()}


def table(**columns):
    return {name: text.from_cells(values) for name, values in columns.items()}


def labels(values):
    return [values.labels[code] for code in values.codes]


def shuffle_labels(data, seed=0):
    """Deal the groups' labels out again, so that each group still shares one."""
    first = np.unique(data.groups, return_index=True)[1]
    return replace(data, y=np.random.default_rng(seed).permutation(data.y[first])[data.groups])


def run_stages(folder, changes, stages):
    """In this process, and without DVC. Each stage gets only the params that dvc.yaml declares."""
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "dvc.yaml", folder)
    write_yaml(folder / "params.yaml", content := overlay(read_yaml(ROOT / "params.yaml"), changes))
    with chdir(folder):
        for name in stages:
            stage.run(name, content["run"][0])


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def readme_commands():
    return [line for block in code_blocks("README.md", "sh") for line in block.splitlines()]


def cli(*arguments, code=0):
    """What the command printed, errors included. A fault must be one line."""
    printed = io.StringIO()
    with (
        patch.object(sys, "argv", ["crashsev", *map(str, arguments)]),
        patch.dict(os.environ, CRASHSEV_MIRROR=str(MIRROR)),
        patch("crashsev.support.process.start"),
        patch("crashsev.support.progress.EVERY_SECONDS", 3600),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    message = ended.value.code if isinstance(ended.value.code, str) else ""
    assert (1 if message else ended.value.code) == code, message or printed.getvalue()
    assert "\n" not in message
    return message or printed.getvalue()


class Project:
    """A git repository with this checkout's pipeline, set to run quickly on simulated crashes."""

    QUICK = SMALL_NETWORK | {
        "run": ["simulated"],
        "classical": {"models": ["logistic", "random_forest"], "trees": 10},
        "best": {"candidates": ["ridge"], "folds": 2},
        "datasets": {"simulated": {"simulate": {"rows": 3000}}},
    }

    def __init__(self, folder):
        self.folder = folder
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        people = {
            f"GIT_{who}_{what}": value
            for who in ("AUTHOR", "COMMITTER")
            for what, value in (("NAME", "test"), ("EMAIL", "test@example.org"))
        }
        self.environment = os.environ | people | {"PATH": path, "DVC_NO_ANALYTICS": "1"}
        self.environment.pop("CRASHSEV_MIRROR", None)

    @classmethod
    def create(cls, folder, changes=QUICK):
        for name in ("src", "plots"):
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        for name in (
            "dvc.yaml",
            "studies/dvc.yaml",
            "constraints.txt",
            ".dvc/config",
            ".dvc/.gitignore",
            ".dvcignore",
            ".gitignore",
            "Makefile",
        ):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
        ignored = (folder / ".gitignore").read_text().splitlines(keepends=True)
        (folder / ".gitignore").write_text(
            "".join(line for line in ignored if "simulated" not in line)
        )
        write_yaml(folder / "params.yaml", overlay(read_yaml(ROOT / "params.yaml"), changes))
        project = cls(folder)
        project.run("git init --quiet")
        project.commit()
        return project

    def run(self, command, code=0, **environment):
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=self.environment | environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert code is None or bool(done.returncode) == bool(code), done.stdout
        return done.stdout

    def commit(self):
        self.run("git add --all && git commit --quiet --allow-empty --message state")

    def change(self, changes):
        path = self.folder / "params.yaml"
        write_yaml(path, overlay(read_yaml(path), changes))

    def edit(self, name, old, new):
        content = (self.folder / name).read_text()
        assert old in content
        (self.folder / name).write_text(content.replace(old, new))


def grid_town(seed=0, years=6, crashes=2400):
    """Crashes along ten streets and ten avenues of 4.5 km, and those roads as GeoJSON.

    Street 3 has a tenth of the crashes between Avenues 2 and 5, and most of the cyclists' crashes
    are on Avenue 7.
    """
    rng = np.random.default_rng(seed)
    road, along = rng.integers(20, size=crashes), rng.uniform(0, 4500, crashes)
    is_hot, is_cyclist = rng.random((2, crashes)) < [[0.1], [0.12]]
    road[is_cyclist & (rng.random(crashes) < 0.3)] = 17
    road[is_hot], along[is_hot] = 3, rng.uniform(1000, 2500, is_hot.sum())
    across, is_street = road % 10 * 500 + rng.normal(0, 3, crashes), road < 10
    names = [f"{kind} {number}" for kind in ("Street", "Avenue") for number in range(10)]

    def degrees(east, north):
        return (-1.0137 + east / 66_920).round(6), (53.0071 + north / 111_195).round(6)

    longitude, latitude = degrees(*np.where(is_street, [along, across], [across, along]))
    crossed = np.array(names)[np.round(along / 500).astype(int) + 10 * is_street]
    days = pd.to_timedelta(rng.integers(365 * years, size=crashes), "D")
    rows = {
        "crash_id": np.arange(crashes) + 100_000,
        "date": (pd.Timestamp("2015-01-01") + days).astype(str),
        "latitude": latitude,
        "longitude": longitude,
        "street": np.array(names)[road],
        "cross street": np.where(np.abs((along + 250) % 500 - 250) < 30, crossed, ""),
        "road_user": np.where(is_cyclist, "Cyclist", "Car driver"),
        "light": rng.choice(["Daylight", "Dark"], crashes),
        "severity": rng.choice(["Slight", "Serious", "Fatal"], crashes, p=[0.8, 0.17, 0.03]),
    }
    features = []
    for (at, name), block in product(enumerate(names), range(9)):
        ends = np.array([[500 * block, 500 * block + 500], [at % 10 * 500] * 2])
        line = np.transpose(degrees(*(ends if at < 10 else ends[::-1]))).tolist()
        geometry = {"type": "LineString", "coordinates": line}
        features.append({"type": "Feature", "properties": {"name": name}, "geometry": geometry})
    return pd.DataFrame(rows), {"type": "FeatureCollection", "features": features}
