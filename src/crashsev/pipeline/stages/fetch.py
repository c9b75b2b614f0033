"""Copy a data set's files into the project."""

import shutil

from crashsev.data.sources import download_folder, fetch, fetch_pinned, mirror_folder
from crashsev.io.archives import open_file
from crashsev.io.files import replacing
from crashsev.pipeline.stages.places import StageFiles
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    declaration, mirror = params.datasets[name], mirror_folder(params.mirror)
    found = {"own": fetch_pinned(declaration, mirror)}
    if declaration.borrow:
        found["borrowed"] = fetch(declaration.borrow, mirror, download_folder())
    for whose, paths in found.items():
        for table, files in paths.items():
            for index, file in enumerate(files):
                copy = StageFiles(name).raw / whose / table / f"{index:03}" / file.name
                with open_file(file) as own, replacing(copy) as scratch, scratch.open("wb") as out:
                    shutil.copyfileobj(own, out)
