"""Print pip constraints for the oldest release of each library that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]

project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["pipeline"], *extras["cluster"]):
    name, oldest = re.match(r"([\w.-]+).*?>=([\d.]+)", requirement).groups()
    if name == "torch":  # A second one would be a download of gigabytes.
        print(re.search(r"^torch==.*", (ROOT / "constraints.txt").read_text(), re.M)[0])
    else:
        print(f"{name}=={oldest}")
