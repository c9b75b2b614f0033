from crashsev.data.loading import load
from crashsev.io.text import from_cells
from crashsev.schema import speed_limits
from crashsev.schema.declaration import builtin
from crashsev.schema.options import DataOptions
from helpers import frame


def test_only_a_limit_that_no_road_has_is_blanked():
    column, rows = speed_limits.without_impossible(from_cells([0, 160, 500, 500, -30, "NSL", ""]))
    assert (column.to_pylist(), rows) == (["0", "160", "", "", "", "NSL", ""], 3)


def test_a_national_format_says_which_column_is_the_limit():
    assert speed_limits.columns(builtin("york")) == ["speed_limit"]


def test_a_slip_hides_no_code_for_unknown():
    rows = frame(300)
    rows.loc[:1, "speed_limit"] = ["99", "500"]
    assert load(rows, DataOptions()).data.declaration.unknown["speed_limit"] == ["99"]
