"""Check all of params.yaml, then write each stage's fingerprint, on which that stage depends.

DVC deletes a stage's outputs before it runs the stage. Every stage waits on this one, so a
misspelt value costs none of them.
"""

import os
import re
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any

from crashsev.fingerprint import digest, fingerprint, users_files
from crashsev.io.files import write_yaml
from crashsev.pipeline.checking import check_run
from crashsev.schema.declaration import builtin_contents
from crashsev.settings.methods import Method
from crashsev.settings.params import Params, advising_on_params
from crashsev.studies import real
from crashsev.studies.plans.studies import Studies
from crashsev.support.errors import InputError

FOLDER = Path("fingerprints")


def run(params: Params) -> None:
    with advising_on_params():
        _check_users_files(params)
        check_run(params.settings, [params.datasets[name].paper for name in params.run])
        studies = Studies.of(params) if params.studies else None
    stages = _of_stages(params) | (_of_studies(studies, params) if studies else {})
    pins = _pins()
    for name, found in stages.items():
        # DVC cannot watch what is installed. It watches the pins, so a new one has to show here.
        for library, installed in found["libraries"].items():
            if pins.get(library, installed) != installed:
                found["libraries"][library] = f"{installed}, pinned as {pins[library]}"
        write_yaml(FOLDER / f"{name}.yaml", {key: value for key, value in found.items() if value})


def _of_stages(params: Params) -> dict[str, dict[str, Any]]:
    def of(
        *stages: str, methods: Iterable[Method] = (), keys: Iterable[str] = (), **values: Any
    ) -> dict[str, Any]:
        """`keys` are those of params.yaml that it reads. DVC would parse that file for each."""
        modules = ["stage", *(f"crashsev.pipeline.stages.{stage}" for stage in stages)]
        settings = {key: attrgetter(key)(params) for key in keys}
        return fingerprint(modules, methods) | {"settings": settings and digest(settings)} | values

    declared = [params.datasets[name] for name in params.run]
    names = {name for declaration in declared for name in params.treatments(declaration.paper)}
    resamplers = [params.method(name, "resampler") for name in names]
    classical = [params.method(name, "model") for name in params.classical.models]
    bilstm, best = [params.method("bilstm", "model")], [*params.blended(), *params.for_borrowing()]
    rows = "seed", "split", "max_rows"
    # Their code has done its work in `resample`, but a model may have to weight its classes.
    treatments = {m.name: m.abilities for m in sorted(resamplers, key=str) if m.abilities}
    bases = digest(builtin_contents())
    audited = params.split.model_dump() if params.split.score == "validation" else None
    select = params.select.model_dump() if params.select.method != "none" else None
    blend = params.best.model_dump(exclude={"optimizer"})  # That counts among the methods.
    return {
        "data": of("fetch", "clean", "encode", "split", declarations=bases),
        "resample": of("resample", methods=resamplers, keys=[*rows, "resamplers"], select=select),
        "train_classical": of(
            "train_classical",
            methods=classical,
            keys=["seed", "resamplers", "classical.models"],
            resamplers=treatments,
        ),
        "train_bilstm": of(
            "train_bilstm", methods=bilstm, keys=["seed", "resamplers"], resamplers=treatments
        ),
        "train_best": of("train_best", methods=best, keys=rows, select=select, best=blend),
        "evaluate": of("evaluate", keys=["split.score"]),
        "audit": of("audit", declarations=bases, split=audited),
        "explain": of("explain", methods=best, keys=["split"]),
        "report": of("report", keys=["split"], labels=digest(params.labels())),
    }


def _of_studies(studies: Studies, params: Params) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name, fits in studies.fits(params).items():
        methods = [method for fit in fits for method in fit.used()]
        own = fingerprint(
            ["stage", "crashsev.pipeline.stages.study", f"crashsev.studies.{name}"], methods
        )
        # Variants give one method several sets of params, so each counts on its own.
        own["methods"] = digest([fingerprint([], fit.used()) for fit in fits])
        own["settings"] = digest([fit.identity() for fit in fits])
        if any(fit.split.score == "validation" for fit in fits):
            own["split"] = params.split.model_dump(include={"by", "test_size", "seed"})
        declared = {fit.dataset: params.declaration(fit.dataset).model_dump() for fit in fits}
        found[f"studies/{name}"] = own | {"declarations": digest(declared)}
    # They share a file, as each would add a column to `dvc exp show`.
    checks = {name: found.pop(f"studies/{name}") for name in ("sites", "trust", "countries")}
    libraries = {name: v for own in checks.values() for name, v in own.pop("libraries").items()}
    shared = {"libraries": libraries, "code": digest(checks), "sources": digest(real.described())}
    return found | {"studies/checks": shared}


def _check_users_files(params: Params) -> None:
    """A queued experiment has its own copy of src/, but could still import the workspace's."""
    source, root = Path(__file__).parents[3], Path(os.environ.get("DVC_ROOT", ".")).resolve()
    records = [custom.record(name) for name, custom in params.custom.items()]
    for path in users_files(records).values():
        if path.is_relative_to(root) and not path.is_relative_to(source):
            raise InputError(
                f"DVC cannot follow {path.relative_to(root)} into this run. Keep it in src/, and "
                "`git add` it, as a queued experiment copies only the files that git knows."
            )


def _pins() -> dict[str, str]:
    path = Path("constraints.txt")
    lines = re.findall(r"^(\S+)==(\S+)", path.read_text(), re.M) if path.is_file() else []
    return {re.sub(r"[_.]", "-", name.lower()): version for name, version in lines}
