"""Record that the params are valid.

DVC deletes a stage's outputs before it runs the stage, and git tracks those of the studies. They
wait on this one, so that a misspelt value costs none of them.
"""

from pathlib import Path

from crashsev.params import Params
from crashsev.support.files import write_text


def run(name: str, params: Params) -> None:
    write_text(Path(name, "params.checked"), "valid\n")
