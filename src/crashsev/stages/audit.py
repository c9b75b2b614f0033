"""Look for reasons why a score on the data set may mislead."""

from dataclasses import asdict

from crashsev.discovery.audit import audit
from crashsev.discovery.leaks import screen
from crashsev.discovery.opening import open_declared
from crashsev.params import Params
from crashsev.preparation.splitting import visible
from crashsev.stages.places import Places
from crashsev.support.files import write_json


def run(name: str, params: Params) -> None:
    places = Places(name)
    source = open_declared(params.datasets[name], places.raw_files())
    seen = source[visible(source.data, params.split)]
    findings = audit(seen, screen(seen.data))
    write_json(places.audit, [asdict(finding) for finding in findings])
