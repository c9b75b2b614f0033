"""Finding a data set's files: in the mirror, at their addresses, or by generating them."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from crashsev.io.archives import exists, sha256
from crashsev.schema.declaration import DEFAULT_MIRROR, File, Paths, Source
from crashsev.support.errors import InputError, quoted


def mirror_folder(configured: str = DEFAULT_MIRROR) -> Path:
    """Queued experiments run elsewhere, so a relative mirror starts at DVC's own root."""
    folder = Path(os.environ.get("CRASHSEV_MIRROR") or configured).expanduser()
    return Path(os.environ.get("DVC_ROOT", "."), folder).resolve()


def download_folder() -> Path:
    return user_cache_path("crashsev")


def fetch(source: Source, mirror: Path, store: Path) -> Paths:
    """The source's files by table. What the mirror lacks is downloaded or made in `store`."""
    if source.simulate:
        from crashsev.data import simulated
        from crashsev.io.files import replacing
        from crashsev.io.reader import write_table

        path = store / f"simulated-{source.simulate.rows}-{source.simulate.seed}.parquet"
        with replacing(path) as scratch:
            write_table(scratch, simulated.generate(source.simulate))
        return {"crashes": [path]}
    if source.dft:
        from crashsev.data import dft

        return dft.extract(source.dft, mirror, store)
    if not source.files:
        raise InputError("the declaration needs one of files, dft and simulate")
    paths: Paths = {}
    for file in source.files:
        paths.setdefault(file.table, []).append(_fetch_file(file, mirror, store))
    return paths


def fetch_pinned(source: Source, mirror: Path) -> Paths:
    """As `fetch`, for DVC, which sees a change to a file only through its declared checksum."""
    paths = fetch(source, mirror, download_folder())
    if unpinned := [file.path for file in source.files if not file.sha256]:
        raise InputError(
            f"{quoted(unpinned)} needs a sha256 in params.yaml, or DVC would miss a change to it. "
            f"The checksums now are {checksums(paths)}."
        )
    return paths


def checksums(paths: Paths) -> dict[str, str]:
    """By file name, which is numbered if another file has it too."""
    found: dict[str, str] = {}
    for path in (path for files in paths.values() for path in files):
        found[f"{path.name} ({len(found) + 1})" if path.name in found else path.name] = sha256(path)
    return found


def _fetch_file(file: File, mirror: Path, store: Path) -> Path:
    local = mirror / file.path
    stored = store / (file.sha256 or "")[:16] / local.name
    found = {path: sha256(path) for path in (local, stored) if exists(path)}
    for path, checksum in found.items():
        if file.sha256 == checksum or (file.sha256 is None and path == local):
            return path
    reason = f"its checksum is {found[local]}, not the pinned one" if local in found else "missing"
    tried = [f"{local} ({reason})"]

    from crashsev.io.download import DownloadError, download, mendeley_url

    addresses: dict[str, Callable[[], str]] = {url: partial(str, url) for url in file.urls}
    if file.mendeley:
        addresses = {file.mendeley: partial(mendeley_url, file.mendeley, local.name)} | addresses
    for address, resolve in addresses.items():
        try:
            download(resolve(), stored, file.sha256)
            return stored
        except DownloadError as error:
            tried.append(f"{address} ({error})")
    pinned = f" Its sha256 is pinned as {file.sha256}." if file.sha256 else ""
    raise InputError(
        f"could not get {local.name}. Tried {'; '.join(tried)}. Put the file at {local}, "
        f"or set CRASHSEV_MIRROR to a folder that holds {file.path}.{pinned}"
    )
