import numpy as np
import pytest

from crashsev.io.text import from_cells
from crashsev.schema.meanings import Meaning
from crashsev.schema.values import Values


@pytest.mark.parametrize("period", [2, 3, 4])
def test_the_sample_has_every_kind_of_row_when_they_come_in_turn(period, monkeypatch):
    monkeypatch.setattr("crashsev.schema.values._SAMPLE_ROWS", 1000)
    values = Values(from_cells(f"role {row % period}" for row in range(1000 * period - 1)))
    assert values.rows / values.rows.sum() == pytest.approx([1 / period] * period, abs=0.05)


def test_a_long_column_of_serial_numbers_is_an_identifier(monkeypatch):
    monkeypatch.setattr("crashsev.schema.values._SAMPLE_ROWS", 100)
    shuffled = from_cells(row * 7919 % 1000 for row in range(1000))
    assert Values(shuffled).kind(Meaning.OTHER) == "identifier"


def test_numbers_that_only_the_sample_makes_out_cause_no_crash(monkeypatch):
    monkeypatch.setattr("crashsev.schema.values.spaced", lambda n, most: np.arange(0, n, 2))
    column = from_cells(f"{row}{('y', 'rk')[row % 2]}" for row in range(1000))
    assert Values(column).kind(Meaning.OTHER) == "identifier"
