"""The real areas on which corridors and the before-after method are tested."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from crashsev.data.loading import load, load_declared
from crashsev.io import text
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.sites import RADIUS
from crashsev.safety.study_area import StudyArea
from crashsev.schema.options import DataOptions
from crashsev.studies.plans import StudyPlan
from crashsev.studies.study import MissingExtraError, Study

_ALBANY = ("crashes_2014-2018.zip", "crashes_2019-2023.zip")


class Plan(StudyPlan):
    """A sample keeps to a few cases, and leaves out Great Britain, which is slow to read."""

    is_sample: bool = False

    def sample(self) -> Self:
        return self.model_copy(update={"is_sample": True})


def built_in(study: Study, name: str) -> StudyArea:
    source = load_declared(study.params.declaration(name), study.mirror)
    return StudyArea.of(source, source.every_column(), RADIUS)


def albany(study: Study) -> StudyArea:
    if not (folder := study.mirror / "albany").is_dir():
        raise MissingExtraError(f"Albany's crashes and roads are not in {folder}")
    source = load([folder / name for name in _ALBANY], DataOptions())
    area = StudyArea.of(source, source.every_column(), RADIUS)
    return area.with_roads(CentreLines.read(folder / "roads.gpkg", None))


def british_authorities(study: Study) -> Iterator[StudyArea]:
    """Each highway authority that has crashes in both 2015 and 2017."""
    whole = built_in(study, "gb_linked")
    code = text.identities(whole.table["local_authority_highway"])[whole.crashes.row]
    for own in (whole.crashes[code == one] for one in np.unique(code)):
        if (own.year == 2015).any() and (own.year == 2017).any():
            area = replace(whole, crashes=own)
            area.names = whole.names
            yield area
