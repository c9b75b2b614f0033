from dataclasses import replace

import numpy as np
import pytest

from crashsev.evaluation.metrics import auc
from crashsev.io.columns import Categories
from crashsev.models import storage
from crashsev.models.best import fit_best
from crashsev.preprocessing.target_encoding import fit_target_encodings, with_target_encodings
from crashsev.settings.sections import Settings
from helpers import simulate

STREETS = tuple(f"Street {n}" for n in range(600))


def on_streets(rows, seed, effect):
    """Each crash gets a street, and odd streets are `effect` likelier for a KSI one."""
    data, rng = simulate(rows, seed), np.random.default_rng(seed)
    half, luck = rng.integers(300, size=rows)[data.groups], rng.random(rows)[data.groups]
    street = 2 * half + (luck < np.where(data.is_ksi, 0.5 + effect, 0.5 - effect))
    return replace(data, inputs=data.inputs | {"street": Categories(street, STREETS)})


@pytest.mark.parametrize("seed", range(5))
def test_a_column_that_tells_nothing_gets_no_rates(seed):
    assert fit_target_encodings(on_streets(4000, seed, 0))[0] == []


def test_a_training_row_s_rate_does_not_hold_its_own_crash_s_outcome():
    train, new = on_streets(8000, 0, 0.3), on_streets(8000, 1, 0.3)
    rates, rated = fit_target_encodings(train)
    own, later = rated.inputs, with_target_encodings(rates, new.inputs)
    inside, outside = (
        auc(d.is_ksi, x["street (KSI rate)"]) for d, x in ((train, own), (new, later))
    )
    assert 0.6 < inside < outside + 0.02


@pytest.mark.parametrize("where", ["street", "latitude"])
def test_best_gains_from_many_levels_and_from_location_and_saves_them(where, tmp_path):
    def placed(data):
        if where == "street":
            return data
        inputs = dict(data.inputs)
        code = inputs.pop("street").codes.astype(np.float32)
        return replace(data, inputs=inputs | {"latitude": code // 25, "longitude": code % 25})

    train, new = placed(on_streets(10_000, 0, 0.35)), placed(on_streets(5000, 1, 0.35))
    best = fit_best(train, Settings.parse({"best": {"candidates": ["ridge"]}}, ""))
    p = best.predict_proba(new.inputs)
    assert auc(new.is_ksi, 1 - p[:, 0]) > 0.78
    pulls = {name: np.abs(x).mean() for name, x in best.contributions(new.inputs, 1).items()}
    assert max(pulls, key=pulls.get) == where
    storage.save(tmp_path / "m.zip", best)
    np.testing.assert_array_equal(storage.load(tmp_path / "m.zip")[0].predict_proba(new.inputs), p)
