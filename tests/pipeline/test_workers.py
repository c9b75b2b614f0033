import os
import warnings
from functools import partial

import joblib
import pytest

from crashsev.pipeline.stages.training import _side_by_side


@pytest.mark.parametrize(("jobs", "run_here"), [(2, [1]), (5, [])])
def test_fits_side_by_side_keep_their_order_and_warnings(jobs, run_here, monkeypatch):
    def job(number):
        warnings.warn(f"from job {number}", stacklevel=1)
        return number, os.getpid()

    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    with pytest.warns(UserWarning, match="from job") as caught:
        done = _side_by_side([partial(job, number) for number in range(jobs)])
    assert [number for number, _ in done] == list(range(jobs))
    assert [number for number, process in done if process == os.getpid()] == run_here
    assert [str(one.message) for one in caught] == [f"from job {n}" for n in range(jobs)]
