"""Look for reasons why a score on the data set may mislead."""

from dataclasses import asdict

from crashsev.auditing.findings import audit
from crashsev.auditing.leaks import screen
from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.loading import LoadedData
from crashsev.io.files import write_json
from crashsev.pipeline.stages.places import StageFiles
from crashsev.preprocessing.splitting import visible
from crashsev.settings.params import Params


def run(name: str, params: Params) -> None:
    places = StageFiles(name)
    source = LoadedData(Dataset.load(places.encoded), Records.load(places.clean))
    seen = source[visible(source.data, params.split)]
    findings = audit(seen, screen(seen.data))
    write_json(places.audit, [asdict(finding) for finding in findings])
