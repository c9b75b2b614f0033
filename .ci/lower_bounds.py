"""Print pip constraints for the oldest release of each library that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]

project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["pipeline"], *extras["cluster"]):
    name, oldest = re.match(r"([\w.-]+).*?>=([\d.]+)", requirement).groups()
    print(f"{name}=={oldest}")
