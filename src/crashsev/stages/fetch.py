"""Copy a data set's files into the project."""

import shutil

from crashsev.datasets.sources import download_folder, fetch, fetch_pinned, mirror_folder
from crashsev.params import Params
from crashsev.stages.places import Places
from crashsev.support.archives import open_file
from crashsev.support.files import replacing


def run(name: str, params: Params) -> None:
    declaration, mirror = params.datasets[name], mirror_folder(params.mirror)
    found = {"own": fetch_pinned(declaration, mirror)}
    if declaration.borrow:
        found["borrowed"] = fetch(declaration.borrow, mirror, download_folder())
    for whose, paths in found.items():
        for table, files in paths.items():
            for index, file in enumerate(files):
                copy = Places(name).raw / whose / table / f"{index:03}" / file.name
                with open_file(file) as own, replacing(copy) as scratch, scratch.open("wb") as out:
                    shutil.copyfileobj(own, out)
