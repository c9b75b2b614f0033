"""A study as a DVC stage, and the spot check that says whether an edit has moved its figures."""

import hashlib
import json
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from crashsev.io.files import read_json, read_yaml, write_json
from crashsev.pipeline.checking import check_custom
from crashsev.pipeline.stage import check_imports
from crashsev.settings.params import Params
from crashsev.studies.plans import StudyPlan
from crashsev.studies.runner import Runner
from crashsev.studies.study import MissingExtraError, Study
from crashsev.support.errors import InputError

_STAGES = Path("studies", "dvc.yaml")
_SAMPLE = "sample.json"


def study(params: Params, name: str) -> None:
    """Its earlier files are replaced only once all the new ones have been made."""
    (own, plan), cluster = planned(params, name), (params.studies or {}).get("cluster")
    whole = made(name, own, plan, Runner(cluster=cluster))
    # Most of the sample's fits are among those just made.
    sample = _checksums(made(name, own, plan.sample(), Runner(cluster=cluster)), plan)
    check_imports()
    shutil.rmtree(whole.folder, ignore_errors=True)
    write_json(whole.folder / _SAMPLE, sample)
    for filename, content in whole.files.items():
        (whole.folder / filename).write_bytes(content)
    write_json(Path("metrics", "studies", f"{name}.json"), whole.metrics)
    print(whole.conclusion, f"The tables and figures are in {whole.folder}", sep="\n")


def spot_check(params: Params, *names: str) -> None:
    """Refit each study's sample afresh, and compare it with the one that the study last saved."""
    same, others = list[str](), list[str]()
    for name in names or _definitions():
        own, plan = planned(params, name)
        if not Path("reports", "studies", name, _SAMPLE).is_file():
            print(
                f"{name}: not checked, as it has saved no sample. It saves one when it next runs."
            )
            continue
        try:
            moved = _moved(name, own, plan)
        except MissingExtraError as error:
            print(f"{name}: not checked, as {error}")
            continue
        said = f"CHANGED: {', '.join(moved)}" if moved else "no figure moved"
        print(f"{name}: {said}", flush=True)
        (others if moved else same).append(f"{_STAGES}:{name}")
    if same:
        print(f"\nTo keep the results that did not move:\n  dvc commit --force {' '.join(same)}")
    if others:
        print(f"\nTo run the others again:\n  dvc repro {' '.join(others)}")
        sys.exit(1)


def planned(params: Params, name: str) -> tuple[Params, StudyPlan]:
    """Only the params that the study's stage declares, and its plan, which has been checked."""
    entries, definitions = params.studies or {}, _definitions()
    if name not in definitions:
        raise InputError(f"{name!r} is not a study. Choose from {', '.join(definitions)}.")
    declared = {one: stage.get("params", []) for one, stage in definitions.items()}
    keys = (key for own in declared.values() for key in own if key.startswith("studies."))
    known = {"cluster", *(key.split(".")[1] for key in keys)}
    if unknown := sorted(entries.keys() - known):
        raise InputError(f"params.yaml: studies.{unknown[0]} is not a known key")
    # Where the files lie changes no result.
    own = params.restricted_to([*declared[name], "mirror"])
    if "custom" in declared[name]:
        check_custom(params)
    content = (
        {"reseeds": entries.get("reseeds")} if name == "seed_margins" else entries.get(name, {})
    )
    plan: StudyPlan = _module(name).Plan.parse(content, "params.yaml", f"studies.{name}")
    plan.check(own)
    return own, plan


def made(name: str, params: Params, plan: StudyPlan, runner: Runner) -> Study:
    result = Study(name, params, runner)
    _module(name).run(result, plan)
    return result


def _moved(name: str, params: Params, plan: StudyPlan) -> list[str]:
    with tempfile.TemporaryDirectory() as empty:
        sample = made(name, params, plan.sample(), Runner(Path(empty)))
    before, now = read_json(sample.folder / _SAMPLE), _checksums(sample, plan)
    return [part for part in before | now if before.get(part) != now.get(part)]


def _checksums(sample: Study, plan: StudyPlan) -> dict[str, str]:
    """Of the whole study's params, and of the sample's tables. An image's bytes vary by machine."""
    params = {key: value for key, value in vars(sample.params).items() if key != "mirror"}
    # Without the defaults, so that a new setting alone changes nothing.
    as_set = TypeAdapter(Any).dump_python([params, plan], mode="json", exclude_defaults=True)
    parts = {
        "params": json.dumps(as_set, sort_keys=True).encode(),
        "metrics": json.dumps(sample.metrics).encode(),
    }
    parts |= {n: content for n, content in sample.files.items() if not n.endswith((".png", ".pdf"))}
    return {name: hashlib.sha256(content).hexdigest()[:16] for name, content in parts.items()}


def _definitions() -> dict[str, Any]:
    return read_yaml(_STAGES)["stages"]


def _module(name: str) -> Any:
    return import_module(f"crashsev.studies.{name}")
