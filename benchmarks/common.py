"""What the benchmark's cases share."""

import json
import sys
import time
from pathlib import Path

from crashsev.data.loading import load_declared
from crashsev.data.sources import mirror_folder
from crashsev.schema.declaration import builtin

ROOT = Path(__file__).parents[1]


def dataset(name):
    """A built-in data set, `gb` (2015, with the York paper's inputs) or `simulated_<rows>`."""
    if name == "gb":
        declaration = builtin("york").model_copy(update={"files": builtin("gb_linked").files[:1]})
    elif name.startswith("simulated_"):
        declaration = builtin("simulated").changed({"simulate": {"rows": name.partition("_")[2]}})
    else:
        declaration = builtin(name)
    return load_declared(declaration, mirror_folder()).data


def seconds(work, repeats=1):
    """The median of `repeats` runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def main(cases):
    """Run `case arguments...`, and print what it measured as the last line."""
    name, *arguments = sys.argv[1:]
    measured = cases[name](*arguments)
    print(json.dumps(measured if isinstance(measured, dict) else {"seconds": measured}))
