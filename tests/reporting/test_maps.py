import numpy as np

from crashsev.reporting import maps
from helpers import grid_town, opened


def test_the_outline_shows_no_crash_that_lies_alone():
    rows = grid_town(crashes=400)[0]
    data = opened(rows.loc[rows.index.repeat(3)]).data
    area = maps.Area.around(data)
    shown = maps.outline(area, data)
    crashes = area.tally(data, max(shown.shape)) / 3
    assert set(crashes.ravel()) >= {1, 2, 3}
    assert np.array_equal(shown, crashes >= 3)
