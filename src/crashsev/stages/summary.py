"""What `make` ends with: the leading scores, and where the reports are. DVC does not run it."""

from crashsev.params import Params
from crashsev.reporting.headline import headline_table
from crashsev.stages.places import Places
from crashsev.support.files import read_json


def run(params: Params) -> None:
    metrics = {name: read_json(Places(name).metrics) for name in params.run}
    print(f"\nOn the {params.split.score} rows of one split:\n\n{headline_table(metrics, params)}")
    for name in params.run:
        print(f"The report on {name} is {Places(name).reports / 'report.html'}")
