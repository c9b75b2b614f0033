"""A survey's intervals, against the spread of its estimates over many samples."""

import numpy as np
import pandas as pd
import pytest

import crashsev
from crashsev.data.survey import Clusters
from crashsev.evaluation.metrics import Resamples
from helpers import town


def test_errors_are_those_of_a_stratified_sample_of_units():
    rng = np.random.default_rng(0)
    stratum, psu = rng.integers(6, size=900), rng.integers(3, size=900)
    values = rng.normal(size=900) + 5 * stratum + rng.normal(size=(6, 3))[stratum, psu]
    totals = pd.Series(values).groupby([stratum, psu]).sum()
    expected = np.sqrt((3 * totals.groupby(level=0).var()).sum())
    clusters = Clusters.of(np.arange(900), psu, stratum)
    assert (len(clusters), clusters.freedom) == (18, 12)
    assert clusters.error_of_sum(values) == pytest.approx(expected)
    sums = Resamples.bootstrap(clusters).tally(np.zeros(900, int), 1, values)
    assert sums.std() == pytest.approx(expected, rel=0.1)


def test_a_stratum_with_one_unit_still_adds_to_the_error():
    clusters = Clusters.of(np.arange(5), np.arange(5), np.array([0, 0, 0, 1, 2]))
    assert clusters.error_of_sum(np.array([1.0, 1, 1, 0, 4])) == pytest.approx(4)


def test_effects_and_scores_are_less_sure_if_sampling_units_differ():
    rows, rng = town(3000), np.random.default_rng(1)
    unit = rng.integers(20, size=3000)
    risk = rng.normal(0.8, 1, 20)[unit] * (rows["light"] == "Dark") - 1.5
    rows["severity"] = np.where(rng.logistic(size=3000) < risk, "Serious", "Slight")
    settings = {"best.candidates": ["ridge"], "classical.models": [], "split.test_size": 0.5}

    def widths(frame):
        tables = crashsev.fit(frame, settings=settings).tables
        light = tables["coefficients"].query("field == 'light'")["error"].item()
        auc = tables["scores"].query("model == 'best' and metric == 'ksi_auc'")
        return np.array([light, (auc["high"] - auc["low"]).item()])

    assert (widths(rows.assign(psu=unit % 4, stratum=unit // 4)) > 1.3 * widths(rows)).all()
