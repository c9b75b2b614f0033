from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashsev.preprocessing.splitting import by_date, folds, split, stratified
from crashsev.settings.sections import Split
from crashsev.support.errors import InputError

seeds = st.integers(0, 10_000)


def grouped(seed, n=600):
    rng = np.random.default_rng(seed)
    groups = rng.integers(n // 2, size=n)
    return rng.choice(3, n // 2, p=[0.7, 0.25, 0.05])[groups], groups


@given(seeds, st.floats(0.1, 0.5))
def test_a_split_keeps_groups_whole_and_classes_in_proportion(seed, share):
    y, groups = grouped(seed)
    train, test = stratified(y, groups, share, seed)
    assert sorted([*train, *test]) == list(range(len(y)))
    assert not set(groups[train]) & set(groups[test])
    gap = np.bincount(y[test], minlength=3) - share * np.bincount(y, minlength=3)
    assert np.abs(gap).max() <= np.bincount(groups).max()


@given(seeds, st.integers(2, 10))
def test_folds_hold_out_each_row_once(seed, n_folds):
    y, groups = grouped(seed)
    sides = list(folds(y, groups, n_folds, seed))
    assert sorted(np.concatenate([held for _, held in sides])) == list(range(len(y)))
    assert not any(set(groups[kept]) & set(groups[held]) for kept, held in sides)


@given(seeds, st.sampled_from([200, 3000]))
def test_a_split_by_date_trains_on_the_past(seed, days):
    _, groups = grouped(seed)
    dates = (
        np.datetime64("2015-01-01") + np.random.default_rng(seed).integers(days, size=300)[groups]
    )
    dates[0], dates[1] = np.datetime64("NaT"), np.datetime64("2015-01-01") + days
    train, test = by_date(dates, groups, 0.3)
    assert np.nanmax(dates[train]) < np.nanmin(dates[test])
    assert not set(groups[train]) & set(groups[test])
    assert 0.15 < len(test) / len(groups) < 0.45


def test_a_split_that_cannot_be_made_says_why(crashes):
    with pytest.raises(InputError, match="no dates"):
        split(replace(crashes, date=None), Split(by="date"))
    with pytest.raises(InputError, match="KSI rows in 1 groups"):
        split(replace(crashes, y=(crashes.groups == 0).astype(int)), Split())
