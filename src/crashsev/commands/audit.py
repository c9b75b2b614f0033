"""`crashsev audit`: the findings in plain words, or as JSON."""

import json
import textwrap
from dataclasses import asdict

from crashsev.discovery import audit as auditing
from crashsev.discovery.drafting import Choices
from crashsev.discovery.opening import open_source
from crashsev.support.errors import quoted


def audit(source: str, choices: Choices, as_json: bool) -> None:
    opened = open_source(source, choices, any_order=True)
    d, findings = opened.data.declaration, auditing.audit(opened)
    ksi, leaks = d.classes[d.first_ksi :], sum(finding.level == "leak" for finding in findings)
    if as_json:
        about = {"rows": len(opened.data), "target": d.target, "classes": d.classes, "ksi": ksi}
        print(json.dumps(about | {"findings": list(map(asdict, findings))}, indent=2))
        return
    print(
        f"{len(opened.data):,} rows. The target is {d.target!r}, with {quoted(ksi)} counted as KSI."
    )
    print(f"Leaks found: {leaks or 'none'}.")
    for finding in findings:
        print(
            f"\n{finding.level.upper()}\n{textwrap.indent(textwrap.fill(str(finding), 96), '  ')}"
        )
