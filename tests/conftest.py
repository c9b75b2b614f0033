import gc
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import settings

from crashsev.support.process import spin_only_briefly

spin_only_briefly()
if "PYTEST_XDIST_WORKER" in os.environ:  # There is a worker on every core already.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A docstring's example cannot share a fitted model, so those that make one are slow."""
    for item in items:
        examples = item.dtest.examples if isinstance(item, pytest.DoctestItem) else ()
        if any(re.search(r'(fit|audit)\("simulated"', one.source) for one in examples):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """The libraries' million objects are never garbage, and searching them takes long."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def private_downloads(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def mirror():
    from helpers import MIRROR

    if not (MIRROR / "SHA256SUMS").is_file():
        pytest.skip("the mirror of the real data is not here")
    return MIRROR


@pytest.fixture(scope="session")
def real(mirror):
    """A built-in data set by name, from the mirror."""
    from functools import cache

    from crashsev.data.loading import load_declared
    from crashsev.schema.declaration import builtin

    return cache(lambda name: load_declared(builtin(name), mirror).data)


@pytest.fixture(scope="session")
def crashes():
    from helpers import simulate

    return simulate(3000)


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """A file of crashes, the folder that `crashsev fit` made of it, and what that printed."""
    from helpers import cli, frame

    folder = tmp_path_factory.mktemp("fitted")
    frame(3000).to_csv(folder / "crashes.csv", index=False)
    printed = cli("fit", folder / "crashes.csv", "--out", folder / "model")
    return folder / "crashes.csv", folder / "model", printed


@pytest.fixture
def server():
    """A server on loopback. `routes` maps a path to a body, a status or a function."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append((self.path, self.headers))
            route = httpd.routes.get(self.path, 404)
            if callable(route):
                return route(self)
            body = route if isinstance(route, bytes) else b""
            self.send_response(200 if isinstance(route, bytes) else route)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.routes, httpd.requests = {}, []
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()
