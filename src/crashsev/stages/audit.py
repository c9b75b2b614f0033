"""Look for reasons why a score on the data set may mislead."""

from dataclasses import asdict

from crashsev.discovery.audit import audit
from crashsev.discovery.opening import open_declared
from crashsev.params import Params
from crashsev.stages.places import Places
from crashsev.support.files import write_json


def run(name: str, params: Params) -> None:
    places = Places(name)
    findings = audit(open_declared(params.datasets[name], places.raw_files()))
    write_json(places.audit, [asdict(finding) for finding in findings])
