"""Run one DVC stage: `python src/stage.py clean addis`.

Python puts this folder first on its path, so a queued experiment imports its own copy of crashsev,
and not the installed one.
"""

from crashsev.support import process

if __name__ == "__main__":
    process.pin_instruction_set()
    process.start()

    from crashsev.pipeline.stage import main

    main()
