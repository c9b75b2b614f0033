"""Copy a data set's files into the project."""

import shutil

from crashsev.datasets.sources import checksums, download_folder, fetch, mirror_folder
from crashsev.params import Params
from crashsev.stages.places import Places
from crashsev.support.errors import InputError, quoted
from crashsev.support.files import replacing


def run(name: str, params: Params) -> None:
    declaration, mirror = params.datasets[name], mirror_folder(params.mirror)
    sources = {"own": declaration, "borrowed": declaration.borrow}
    found = {whose: fetch(s, mirror, download_folder()) for whose, s in sources.items() if s}
    if unpinned := [file.path for file in declaration.files if not file.sha256]:
        raise InputError(
            f"{quoted(unpinned)} needs a sha256 in params.yaml, or DVC would miss a change to it. "
            f"The checksums now are {checksums(found['own'])}."
        )
    for whose, paths in found.items():
        for table, files in paths.items():
            for index, file in enumerate(files):
                with replacing(
                    Places(name).raw / whose / table / f"{index:03}" / file.name
                ) as copy:
                    shutil.copyfile(file, copy)
