"""What `best` does with few KSI crashes, and with many."""

from dataclasses import replace

import numpy as np
import pytest

from crashsev.models.best import fit_best
from crashsev.settings.sections import Settings
from helpers import simulate


@pytest.mark.parametrize(("rows", "stops"), [(1000, False), (25_000, True)])
def test_boosting_stops_early_only_on_enough_ksi_crashes(rows, stops):
    best = fit_best(simulate(rows), Settings(best={"candidates": ["lightgbm"]}))
    assert (best.parts[0].estimators["lightgbm"].rounds is not None) == stops


@pytest.mark.parametrize("seed", range(4))
def test_a_blend_that_shows_no_skill_still_ranks_and_says_little(seed):
    data = simulate(400)
    noise = replace(data, y=np.random.default_rng(seed).permutation(data.y), groups=data.row)
    risks = 1 - fit_best(noise, Settings()).predict_proba(simulate(2000).inputs)[:, 0]
    assert 0 < risks.std() < 0.06
