"""Run one DVC stage: `python src/stage.py clean addis`.

Python puts this folder first on its path, so a queued experiment imports its own copy of crashsev,
and of the user's files here, and not the installed one.
"""

import sys
from importlib import import_module

from crashsev.pipeline.integrity import check_inputs
from crashsev.settings.params import read_params
from crashsev.support import process
from crashsev.support.errors import one_line_errors
from crashsev.support.progress import showing_progress

if __name__ == "__main__":
    process.start()
    with one_line_errors(), showing_progress():
        stage, *names = sys.argv[1:]
        params = read_params()
        for name in names:
            check_inputs(stage, name)
        import_module(f"crashsev.pipeline.stages.{stage}").run(*names, params)
