"""Say in Markdown whether the committed studies are this code's."""

import json
import subprocess

status = json.loads(subprocess.check_output(["dvc", "status", "studies/dvc.yaml", "--json"]))
if stale := [f"`{stage.rpartition(':')[2]}`" for stage in status]:
    print(
        f"\n**These studies are stale:** {', '.join(stale)}. Their committed results come from "
        "other code, libraries or params. `make spot-check` says whether they need to run again.\n"
    )
else:
    print("\nThe committed studies are up to date.\n")
