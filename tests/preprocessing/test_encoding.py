import numpy as np
import pytest

from crashsev.data.deriving import categories
from crashsev.io.columns import Categories
from crashsev.io.text import from_cells
from crashsev.preprocessing.encoding import Encoding
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.sections import Settings


def levels(*labels):
    return {"x": categories(from_cells(labels))}


def test_rare_levels_share_a_column_and_unseen_ones_count_as_unknown():
    encoding = Encoding.fit(levels(*"aaa", "", "", "", "r", "s"))
    matrix = encoding.transform(levels("A", "", "new", "r", "s"))
    assert matrix.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]]
    assert not Encoding.fit(levels(*"aaabbb")).transform(levels("new")).any()


def test_levels_that_only_other_rows_have_leave_no_trace():
    assert Encoding.fit({"x": Categories(np.zeros(3, int), ("a", "b"))}) == Encoding.fit(
        levels(*"aaa")
    )


def test_numbers_are_standardised_filled_and_held_to_their_range():
    encoding = Encoding.fit({"x": np.array([1, 3, np.nan], np.float32)})
    assert encoding.transform({"x": np.array([1, 99, np.nan])}).tolist() == [
        [-1, 0],
        [1, 0],
        [0, 1],
    ]


@pytest.mark.parametrize("method", ["correlation", "forest", "anova"])
def test_screening_keeps_an_input_with_a_planted_effect(method, crashes):
    settings = Settings(select={"method": method, "keep": 5})
    prepared = prepare_run(crashes, settings, "none", tuning=False)
    assert len(prepared.encoding.fields) == 5
    assert {"road_user", "speed_limit"} & set(prepared.encoding.fields)
