"""The schema of params.yaml: one run's settings, and the data sets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from crashsev.io.files import read_yaml
from crashsev.schema.bases import builtin_names
from crashsev.schema.declaration import DEFAULT_MIRROR, Declaration, builtin
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError, nearest
from crashsev.support.validation import Name


class Params(Settings):
    """Each study checks its own plan under `studies`."""

    mirror: str = DEFAULT_MIRROR
    run: list[Name] = Field(min_length=1)
    datasets: dict[Name, Declaration]
    studies: dict[str, Any] | None = None

    def declaration(self, name: str) -> Declaration:
        """A study may also use a built-in data set that is not listed."""
        if name not in (known := [*self.datasets, *builtin_names()]):
            raise InputError(f"{name!r} is not under datasets. {nearest(name, known)}")
        return self.datasets[name] if name in self.datasets else builtin(name)

    @model_validator(mode="after")
    def _datasets_suit_the_run(self) -> Self:
        for name in self.run:
            if name not in self.datasets:
                raise ValueError(f"{name!r} is not under datasets. {nearest(name, self.datasets)}")
            check_fit(self, self.datasets[name], name)
        return self


def check_fit(settings: Settings, declaration: Declaration, name: str) -> None:
    """Refuse settings that this data set cannot meet."""
    if settings.best.rule == "least_cost" and not declaration.costs:
        raise InputError(f"the rule least_cost needs costs in the declaration of {name}")
    if settings.split.by_date(declaration) and not declaration.is_dated:
        raise InputError(f"{name} has no dates to split by")
    if "paper" in settings.resamplers:
        settings.method(declaration.paper, "resampler", f"the resampler of {name}")


def read_params(path: Path = Path("params.yaml")) -> Params:
    with advising_on_params():
        return Params.parse(read_yaml(path), path.name)


@contextmanager
def advising_on_params() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if "DVC_ROOT" not in os.environ:
            raise
        advice = "`dvc exp run -S` leaves its value in params.yaml, so correct it there."
        raise InputError(f"{str(error).rstrip('.')}. {advice}") from None
