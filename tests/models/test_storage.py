import io
import json
import shutil
import zipfile
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from crashsev import experiment, load_model
from crashsev.config import ModelName, Settings
from crashsev.models import storage
from crashsev.support.errors import InputError
from helpers import ROOT, SMALL_NETWORK

FORMATS = ROOT / "tests/formats"


@pytest.mark.parametrize("name", get_args(ModelName))
def test_every_model_predicts_the_same_once_saved(name, crashes, tmp_path):
    settings = Settings(**SMALL_NETWORK, classical={"trees": 5})
    prepared = experiment.prepare_run(crashes, settings, "none", tuning=True)
    model, X = experiment.fit(name, prepared, settings), prepared.validation[0]
    expected = model.predict_proba(X)
    storage.save(tmp_path / "m.zip", model)
    np.testing.assert_array_equal(storage.load(tmp_path / "m.zip")[0].predict_proba(X), expected)


@pytest.mark.parametrize("version", range(1, storage.FORMAT_VERSION + 1))
def test_a_model_of_each_released_format_still_opens_whole(version):
    model, expected = (
        load_model(FORMATS / f"v{version}/default"),
        pd.read_csv(FORMATS / f"v{version}/default/expected.csv"),
    )
    rows = FORMATS / "rows.csv"
    np.testing.assert_allclose(
        model.predict_proba(rows), expected[[f"p_{c}" for c in model.classes]], atol=1e-6
    )
    assert model.predict(rows).tolist() == expected["predicted"].tolist()
    assert model.data_sha256
    assert "lightgbm" in model.libraries


def rewritten(folder, member, change):
    with (
        zipfile.ZipFile(FORMATS / "v1/default/model.zip") as old,
        zipfile.ZipFile(folder / "model.zip", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return folder


def test_a_newer_format_is_refused(tmp_path):
    rewritten(
        tmp_path, "about.json", lambda old: json.dumps(json.loads(old) | {"format_version": 99})
    )
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        load_model(tmp_path)


@pytest.mark.parametrize("place", [0.0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize(
    "damage", [lambda b, i: b[:i], lambda b, i: b[:i] + b"\xff" * 40 + b[i + 40 :]]
)
def test_a_damaged_model_is_refused(place, damage, tmp_path):
    whole = shutil.copy(FORMATS / "v1/default/model.zip", tmp_path / "model.zip").read_bytes()
    (tmp_path / "model.zip").write_bytes(damage(whole, int(place * len(whole))))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


def test_a_file_cannot_ask_for_other_classes_or_pickles(tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}], object))
    for member, change in (
        ("content.json", lambda old: old.replace(b'"Pool"', b'"Path"')),
        ("0.npy", lambda _: pickled.getvalue()),
    ):
        with pytest.raises(InputError, match="not a crashsev model"):
            load_model(rewritten(tmp_path, member, change))
