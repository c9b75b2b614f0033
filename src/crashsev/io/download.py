"""Downloading a file: whole, checked, or not at all."""

import hashlib
import json
import re
import shutil
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from crashsev.io.files import replacing
from crashsev.io.limits import MAX_UNZIPPED_BYTES

# A transfer is given up when it brings less than a chunk in this time. Two addresses and a
# listing stay under half a minute, whether a name lookup hangs or a server trickles.
STALL_SECONDS = 8.0
_BUSY = (429, 502, 503, 504)
_RETRIES = 3  # Of a server that says it is busy.
_LONGEST_WAIT = 60.0  # In seconds, whatever that server asks for.
_SOCKET_SECONDS = 60  # This only ends the thread of a transfer that has been given up.
_START_BYTES = 200  # A web page shows itself within these.
_CHUNK_BYTES = 2**15
_MENDELEY_JSON = "application/vnd.mendeley-public-dataset.1+json"


class DownloadError(Exception):
    """Why one address did not give the file."""


class NotFoundError(DownloadError):
    """The server answered that it has no such file."""


def download(url: str, target: Path, sha256: str | None) -> None:
    """Save `url` as `target`. If only the address is a zip, the file is taken from inside it."""
    with _transfer(url) as body:
        zipped = url.lower().endswith(".zip") and target.suffix.lower() != ".zip"
        content = _member(body, target.name) if zipped else body
        found = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        if sha256 not in (None, found):
            raise DownloadError(f"its checksum is {found}, not the pinned one")
        content.seek(0)
        if re.match(rb"(?i)\W*<(!doctype|html|\?xml)", content.read(_START_BYTES)):
            raise DownloadError("the answer is a web page, not the file")
        content.seek(0)
        with replacing(target) as scratch, scratch.open("wb") as file:
            shutil.copyfileobj(content, file)


def mendeley_url(listing_url: str, filename: str) -> str:
    """The address of `filename` in a Mendeley Data listing."""
    with _transfer(listing_url, accept=_MENDELEY_JSON) as body:
        try:
            urls = {
                entry["filename"]: entry["content_details"]["download_url"]
                for entry in json.load(body)
            }
        except (ValueError, LookupError, TypeError) as error:
            raise DownloadError("the answer is not a listing of files") from error
    if filename not in urls:
        raise DownloadError(f"the listing has no {filename!r}")
    return urls[filename]


def _member(body: IO[bytes], name: str) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(body)
        if archive.getinfo(name).file_size > MAX_UNZIPPED_BYTES:
            raise DownloadError("it is too large when unzipped")
        return archive.open(name)
    except (zipfile.BadZipFile, KeyError) as error:
        raise DownloadError(f"it is not a zip that holds {name!r}") from error


@contextmanager
def _transfer(url: str, accept: str = "*/*") -> Iterator[IO[bytes]]:
    """The whole body in a nameless file, which not even a kill leaves behind."""
    failures: list[Exception] = []
    excused_until = [0.0]

    class Patient(Retry):
        def sleep(self, response: Any = None) -> None:
            """A wait that the server asks for is no stall."""
            wait = min(self.get_retry_after(response) or 1.0, _LONGEST_WAIT)
            excused_until[0] = time.monotonic() + wait + STALL_SECONDS
            time.sleep(wait)

    retry = Patient(
        status=_RETRIES, connect=0, read=0, status_forcelist=_BUSY, raise_on_status=False
    )

    def receive(body: IO[bytes]) -> None:
        try:
            headers = {"User-Agent": "crashsev", "Accept": accept}
            session = requests.Session()
            session.mount(url, HTTPAdapter(max_retries=retry))
            with (
                session,
                session.get(url, headers=headers, stream=True, timeout=_SOCKET_SECONDS) as response,
            ):
                if not response.ok:
                    kind = NotFoundError if response.status_code == 404 else DownloadError
                    raise kind(f"HTTP {response.status_code}")
                for chunk in response.iter_content(_CHUNK_BYTES):
                    body.write(chunk)
                    if body.tell() > MAX_UNZIPPED_BYTES:
                        raise DownloadError("it is too large")
        except requests.exceptions.ChunkedEncodingError:
            failures.append(DownloadError("the body was cut off"))
        except requests.RequestException as error:
            failures.append(DownloadError(f"no answer: {type(error).__name__}"))
        except Exception as error:
            failures.append(error)

    with tempfile.TemporaryFile() as body:
        receiver = threading.Thread(target=receive, args=[body], daemon=True)
        receiver.start()
        while receiver.is_alive():
            received = body.tell()
            receiver.join(STALL_SECONDS)
            is_excused = time.monotonic() < excused_until[0]
            if receiver.is_alive() and body.tell() == received and not is_excused:
                raise DownloadError(f"stalled for {STALL_SECONDS:g} s")
        if failures:
            raise failures[0]
        body.seek(0)
        yield body
