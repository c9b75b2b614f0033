import hashlib
import io
import json
import os
import socket
import time
import zipfile

import pytest

from crashsev.data.sources import fetch, mirror_folder
from crashsev.io import download
from crashsev.io.reader import read_table
from crashsev.schema.declaration import Source
from crashsev.support.errors import InputError
from helpers import cells

BODY = b"a,b\n1,2\n"
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def get(tmp_path):
    def get(**addresses):
        source = Source(files=[{"path": "x/data.csv", "sha256": SHA256, **addresses}])
        return fetch(source, tmp_path / "mirror", tmp_path / "store")["crashes"][0]

    return get


def put_in_mirror(tmp_path, content):
    (tmp_path / "mirror/x").mkdir(parents=True)
    (tmp_path / "mirror/x/data.csv").write_bytes(content)


def test_the_mirror_comes_before_any_address(get, server, tmp_path):
    put_in_mirror(tmp_path, BODY)
    assert get(urls=[server.url + "/a"]) == tmp_path / "mirror/x/data.csv"
    assert not server.requests


def test_addresses_are_tried_in_turn_until_one_has_the_checksum(get, server, tmp_path):
    put_in_mirror(tmp_path, b"another version")
    server.routes = {"/a": 500, "/b": b"wrong", "/c": BODY, "/d": BODY}
    path = get(urls=[f"{server.url}/{name}" for name in "abcd"])
    assert path.read_bytes() == BODY
    assert [request[0] for request in server.requests] == ["/a", "/b", "/c"]
    (tmp_path / "ordinary").touch()
    assert path.stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_mendeley_s_listing_leads_to_the_file(get, server):
    entry = {"filename": "data.csv", "content_details": {"download_url": server.url + "/file"}}
    server.routes = {"/list": json.dumps([entry]).encode(), "/file": BODY}
    assert get(mendeley=server.url + "/list").read_bytes() == BODY
    assert "mendeley-public-dataset" in server.requests[0][1]["Accept"]


def test_a_zipped_copy_is_opened(get, server):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", BODY)
    server.routes = {"/data.csv.zip": content.getvalue()}
    assert get(urls=[server.url + "/data.csv.zip"]).read_bytes() == BODY


def cut_off(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 100\r\n\r\nshort")


def trickle(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 100\r\n\r\n")
    for _ in range(40):
        handler.wfile.write(b"x")
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("key", "route", "reason"),
    [
        ("urls", 503, "HTTP 503"),
        ("urls", b"wrong", "not the pinned one"),
        ("urls", cut_off, "cut off"),
        ("urls", trickle, "stalled"),
        ("mendeley", b"[]", "listing has no 'data.csv'"),
        ("mendeley", b"<html>", "not a listing"),
        ("mendeley", b'{"error": 1}', "not a listing"),
        ("mendeley", 403, "HTTP 403"),
    ],
)
def test_a_failure_says_what_was_tried_and_leaves_nothing(
    key, route, reason, get, server, tmp_path, monkeypatch
):
    monkeypatch.setattr(download, "STALL_SECONDS", 1.5)
    server.routes, url = {"/a": route}, server.url + "/a"
    with pytest.raises(InputError, match=reason) as raised:
        get(**{key: [url] if key == "urls" else url})
    assert url in str(raised.value)
    assert f"Put the file at {tmp_path / 'mirror/x/data.csv'}" in str(raised.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_refused_connection_is_named(get):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no answer"):
            get(urls=[f"http://127.0.0.1:{closed.getsockname()[1]}/a"])


def test_a_relative_mirror_starts_at_dvc_s_root(monkeypatch, tmp_path):
    monkeypatch.setitem(os.environ, "DVC_ROOT", str(tmp_path / "project"))
    monkeypatch.delenv("CRASHSEV_MIRROR", raising=False)
    assert mirror_folder("../data") == tmp_path / "data"
    monkeypatch.setenv("CRASHSEV_MIRROR", str(tmp_path / "other"))
    assert mirror_folder("../data") == tmp_path / "other"


COLLISIONS = b"""collision_index,date,local_authority_highway
A1,01/02/2015,E06000014
A2,01/02/2015,E08000035
B1,01/02/2022,E06000014
"""
PARTIES = b"collision_index,vehicle_reference\nA1,1\nA2,1\nB1,1\nB1,2\n"


@pytest.mark.parametrize(
    ("year", "span", "ids"),
    [(2022, "2022", ["B1", "B1"]), (2015, "1979-latest-published-year", ["A1"])],
)
@pytest.mark.parametrize("area", ["york", "E06000014"])
def test_dft_s_files_are_cut_to_the_area_and_years(year, span, ids, area, server, tmp_path):
    bodies = {"collision": COLLISIONS, "vehicle": PARTIES, "casualty": PARTIES}
    server.routes = {f"/dft-road-casualty-statistics-{t}-{span}.csv": b for t, b in bodies.items()}
    source = Source(dft={"years": [year], "areas": [area], "linked": True, "address": server.url})
    paths = fetch(source, tmp_path / "mirror", tmp_path / "store")
    assert cells(read_table(paths["crashes"][0]))["collision_index"] == ids[:1]
    assert cells(read_table(paths["vehicles"][0]))["collision_index"] == ids


def test_a_year_without_crashes_is_an_error_even_beside_one_with_them(server, tmp_path):
    routes = (f"/dft-road-casualty-statistics-collision-{year}.csv" for year in (2022, 2023))
    server.routes = dict.fromkeys(routes, COLLISIONS)
    source = Source(dft={"years": [2022, 2023], "areas": ["York"], "address": server.url})
    with pytest.raises(InputError, match=r"no crashes for 'York' in 2023$"):
        fetch(source, tmp_path, tmp_path)


def test_a_web_page_is_not_kept_and_a_busy_server_is_asked_again(server, tmp_path):
    route = "/dft-road-casualty-statistics-collision-2022.csv"
    source = Source(dft={"years": [2022], "address": server.url})
    server.routes = {route: b"\n<!DOCTYPE html><html>Down for maintenance</html>"}
    with pytest.raises(InputError, match="a web page"):
        fetch(source, tmp_path, tmp_path)

    def busy(handler):
        server.routes[route] = COLLISIONS
        handler.send_response(429)
        handler.send_header("Retry-After", "1")
        handler.send_header("Content-Length", "0")
        handler.end_headers()

    server.routes = {route: busy}
    assert cells(read_table(fetch(source, tmp_path, tmp_path)["crashes"][0]))[
        "collision_index"
    ] == ["B1"]


@pytest.mark.parametrize(
    ("area", "message"), [("Yrok", "Did you mean 'York'"), ("Leeds", "DfT has no crashes")]
)
def test_an_area_without_crashes_is_an_error(area, message, server, tmp_path):
    server.routes = {"/dft-road-casualty-statistics-collision-2022.csv": COLLISIONS}
    with pytest.raises(InputError, match=message):
        fetch(
            Source(dft={"years": [2022], "areas": [area], "address": server.url}),
            tmp_path,
            tmp_path,
        )
