import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer

from crashsev import load_model
from crashsev.models import storage
from crashsev.settings.methods import built_in
from crashsev.support.errors import InputError
from formats.save import save_fixtures
from helpers import ROOT

FORMATS = ROOT / "tests/formats"
VERSIONS = range(1, storage.FORMAT_VERSION + 1)
ADDED_IN = {"Rates": 2, "Sides": 2, "Seen": 3}
LINKED = {name: FORMATS / f"linked_rows/{name}.csv" for name in ("vehicles", "casualties")}
ROWS = {
    "default": (FORMATS / "rows.csv", {}),
    "every_member": (FORMATS / "rows.csv", {}),
    "recalibrated": (FORMATS / "rows.csv", {}),
    "rated": (FORMATS / "rows.csv", {}),
    "linked": (FORMATS / "linked_rows/crashes.csv", LINKED),
}


@pytest.mark.parametrize(
    "fixture", sorted(FORMATS.glob("v*/*/")), ids=lambda p: "/".join(p.parts[-2:])
)
def test_a_model_of_each_format_opens_whole_and_can_be_saved_again(fixture, tmp_path):
    folder, (rows, parties) = fixture, ROWS[fixture.name]
    expected = pd.read_csv(folder / "expected.csv")
    load_model(folder).save(tmp_path)
    for model in (load_model(folder), load_model(tmp_path)):
        p = model.predict_proba(rows, **parties)
        np.testing.assert_allclose(p, expected[[f"p_{c}" for c in model.classes]], atol=1e-6)
        assert model.predict(rows, **parties).tolist() == expected["predicted"].tolist()
        assert model.data_sha256
        assert "lightgbm" in model.libraries
    assert not any(file.path.startswith("/") for file in model.declaration.files)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_fixtures_of_each_format_hold_every_stored_class_and_model(version, monkeypatch):
    if not (FORMATS / f"v{version}").is_dir():
        pytest.skip("run tests/formats/save.py")
    check_fixtures(FORMATS / f"v{version}", version, monkeypatch)


def test_the_script_saves_a_whole_set_of_fixtures_and_replaces_none(tmp_path, monkeypatch):
    assert save_fixtures(tmp_path / "new")
    check_fixtures(tmp_path / "new", storage.FORMAT_VERSION, monkeypatch)
    assert not save_fixtures(tmp_path / "new")


def check_fixtures(fixtures, version, monkeypatch):
    asked, resolve = set(), storage.pkgutil.resolve_name
    monkeypatch.setattr(storage.pkgutil, "resolve_name", lambda to: asked.add(to) or resolve(to))
    prepared, _ = storage.load(fixtures / "prepared.zip")
    model = load_model(fixtures / "every_member")
    for folder in fixtures.glob("*/"):
        load_model(folder)
    later = {name for name, since in ADDED_IN.items() if since > version}
    assert asked == {path for name, path in storage.STORED.items() if name not in later}
    assert len(prepared.rows[1]) == sum(prepared.balance.after)
    assert model.ensemble.members.keys() <= built_in("model").keys()
    network = model.ensemble.parts[0].estimators["bilstm"]
    assert (network.optimizer, len(network.train_loss_)) == ("dbs_adam", 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"trees_"', b'"forest_"', "Boosting: trees_: Field required; forest_ is not a known key"),
        (b'"shallow": true', b'"shallow": "yes"', "Boosting: shallow is 'yes'"),
        (b'"n_classes": 3', b'"n_classes": 4', "not one bias per class"),
        (b'"rule": "macro_f1"', b'"rule": "least_cost"', "rules are incomplete"),
        (b'"width": 1', b'"width": 2', "Members"),
    ],
)
def test_a_state_that_breaks_its_schema_is_refused_on_loading(old, new, message, tmp_path):
    rewritten(tmp_path, "content.json", lambda text: text.replace(old, new), "v2/every_member")
    with pytest.raises(InputError, match=f"damaged.*{message}"):
        load_model(tmp_path)


def test_what_format_2_remembered_of_training_is_carried_over(tmp_path):
    with zipfile.ZipFile(FORMATS / "v2/rated/model.zip") as archive:
        shares = json.loads(archive.read("about.json"))["unknown_shares"]
    load_model(FORMATS / "v2/rated").save(tmp_path)
    model = load_model(tmp_path)
    assert (model.usual.unknown, model.seen, model.sketches) == (shares, [], [])


def test_marks_of_the_wrong_shape_are_refused(fitted, tmp_path):
    model = load_model(fitted[1])
    model.seen[0].place = np.zeros(3)
    with pytest.raises(ValueError, match="rows of bytes"):
        model.save(tmp_path)


def test_a_state_that_breaks_its_schema_is_not_saved(tmp_path):
    model = load_model(FORMATS / "v1/every_member")
    trees = model.ensemble.parts[0].estimators["lightgbm"]
    trees.forest_ = vars(trees).pop("trees_")
    with pytest.raises(ValueError, match="trees_"):
        model.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_file_cannot_name_the_user_s_code(tmp_path):
    def with_a_function(_):
        return skops.io.dumps(FunctionTransformer(shutil.which))

    with pytest.raises(InputError, match=r"not a crashsev model.*shutil\.which"):
        load_model(rewritten(tmp_path, "0.skops", with_a_function, "v2/every_member"))


def rewritten(folder, member, change, fixture="v1/default"):
    with (
        zipfile.ZipFile(FORMATS / fixture / "model.zip") as old,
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
