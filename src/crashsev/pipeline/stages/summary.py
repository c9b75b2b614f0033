"""What `make` ends with: the leading scores, and where the reports are. DVC does not run it."""

from crashsev.io.files import read_json
from crashsev.pipeline.stages.places import StageFiles
from crashsev.reporting.headline import headline_table
from crashsev.settings.params import Params


def run(params: Params) -> None:
    metrics = {name: read_json(StageFiles(name).metrics) for name in params.run}
    print(f"\nOn the {params.split.score} rows of one split:\n\n{headline_table(metrics, params)}")
    for name in params.run:
        print(f"The report on {name} is {StageFiles(name).reports / 'report.html'}")
