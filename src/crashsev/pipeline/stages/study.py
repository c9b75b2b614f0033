"""Run one of the studies."""

from importlib import import_module

from crashsev.settings.params import Params
from crashsev.studies.study import Study


def run(name: str, params: Params) -> None:
    import_module(f"crashsev.studies.{name}").run(Study(name, params))
