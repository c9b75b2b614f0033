import os
import threading
import warnings
from functools import partial

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from crashsev.models import cumulative
from crashsev.models.ordered_logit import OrderedLogit
from crashsev.support.parallel import blas_threads, in_processes, in_threads, one_ahead


def test_pieces_keep_their_order_and_blas_gets_its_threads_back():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        found = list(in_threads(lambda piece: (piece, blas_threads()), range(50)))
        assert found == [(piece, 1) for piece in range(50)]
        with pytest.raises(ZeroDivisionError):
            list(in_threads(lambda piece: 1 / piece, range(50)))
        assert blas_threads() == before


def test_a_logit_in_many_chunks_is_the_same_on_any_number_of_threads(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8)).astype(np.float32)
    y = np.digitize(X[:, 0] + rng.logistic(size=len(X)), [1, 3])
    whole, chunked = OrderedLogit().fit(X, y).coef_, []
    monkeypatch.setattr(cumulative, "_CHUNK_CELLS", 2**13)
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            chunked.append(OrderedLogit().fit(X, y).coef_)
    np.testing.assert_array_equal(*chunked)
    np.testing.assert_allclose(chunked[0], whole, atol=1e-7)


def test_one_item_is_made_ahead_and_no_more():
    made, second = [], threading.Event()

    def items():
        for item in range(10):
            made.append(item)
            if item:
                second.set()
            yield item

    ahead = one_ahead(items())
    assert next(ahead) == 0
    assert second.wait(60)
    ahead.close()
    assert made == [0, 1]


def test_an_error_comes_after_the_items_before_it():
    ahead = one_ahead(1 / n for n in (2, 1, 0))
    assert [next(ahead), next(ahead)] == [0.5, 1]
    with pytest.raises(ZeroDivisionError):
        next(ahead)


@pytest.mark.parametrize(("jobs", "run_here"), [(2, [0]), (5, [])])
def test_jobs_in_processes_keep_their_places_and_warnings(jobs, run_here, monkeypatch):
    def job(number):
        warnings.warn(f"from job {number}", stacklevel=1)
        return number, os.getpid()

    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 2)
    done = sorted(in_processes([partial(job, number) for number in range(jobs)]))
    assert [(place, found[0], said) for place, found, said in done] == [
        (n, n, [f"from job {n}"]) for n in range(jobs)
    ]
    assert [number for _, (number, process), _ in done if process == os.getpid()] == run_here
