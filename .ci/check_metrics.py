"""Fail if the metrics that were just made differ from the committed ones."""

import json
import math
import subprocess
import sys
from pathlib import Path

# Every other model repeats its figures exactly, on any processor and any number of threads. The
# BiLSTM's training amplifies rounding as far as another seed does. Above 1 this is relative.
BILSTM_TOLERANCE = 0.15


def figures(text: str) -> dict[tuple[str, str, str], float]:
    return {
        (model, resampler, metric): value
        for model, resamplers in json.loads(text).items()
        for resampler, metrics in resamplers.items()
        for metric, value in metrics.items()
    }


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], text=True)


faults, checked = [], 0
for path in git("ls-files", ":(glob)metrics/*.json").splitlines():
    committed, made = figures(git("show", f"HEAD:{path}")), figures(Path(path).read_text())
    for key in sorted(committed.keys() | made.keys()):
        old, new = committed.get(key, math.nan), made.get(key, math.nan)
        tolerance = BILSTM_TOLERANCE if key[0] == "bilstm" else 0
        checked += 1
        if not math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance):
            faults.append(f"{path}: {'/'.join(key)} was {old}, and is now {new}")
if faults or not checked:
    sys.exit("\n".join(faults) or "no metrics are committed")
print(f"All {checked} committed figures were reproduced, and exactly but for the BiLSTM's.")
