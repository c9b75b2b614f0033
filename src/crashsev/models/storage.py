"""Saving fitted objects as data: a zip of JSON and NumPy arrays. Loading runs no code from it.

Our own classes hold only lists, text and arrays, so they do not depend on a library's version.
"""

import json
import zipfile
import zlib
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from crashsev.support.errors import InputError
from crashsev.support.files import replacing

FORMAT_VERSION = 1

# The only classes that a file can ask for. Their names and attributes are part of the format.
_HOMES = {
    "Balance": "crashsev.preparation.resampling",
    "BiLSTMClassifier": "crashsev.models.bilstm",
    "Boosting": "crashsev.models.boosting",
    "Encoder": "crashsev.preparation.encoding",
    "Ensemble": "crashsev.models.ensemble",
    "Fitted": "crashsev.models.ensemble",
    "OneHot": "crashsev.preparation.encoding",
    "OrderedLogit": "crashsev.models.ordered_logit",
    "Pool": "crashsev.models.calibration",
    "Prepared": "crashsev.preparation.prepared",
    "Standardised": "crashsev.preparation.encoding",
    "TiedNeighbours": "crashsev.models.knn",
}
# Other libraries' estimators go through skops, which refuses any type it does not know but these.
_TRUSTED = [
    "collections.OrderedDict",
    "imblearn.ensemble._forest.BalancedRandomForestClassifier",
    "imblearn.pipeline.Pipeline",
    "imblearn.under_sampling._prototype_selection._random_under_sampler.RandomUnderSampler",
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
]
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)


def save(path: Path, content: Any, about: dict[str, Any] | None = None) -> None:
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        documents = {
            "content.json": _pack(content, archive),
            "about.json": {"format_version": FORMAT_VERSION, **(about or {})},
        }
        for name, document in documents.items():
            with archive.open(name, "w") as file:
                file.write(json.dumps(document, indent=1).encode())


def load(path: Path) -> tuple[Any, dict[str, Any]]:
    """The content, and what was saved about it. The zip's checksums show any damage first."""
    try:
        with zipfile.ZipFile(path) as archive:
            about = json.loads(archive.read("about.json"))
            version = about.pop("format_version")
            if version <= FORMAT_VERSION:
                if archive.testzip():
                    raise ValueError("a checksum does not match")
                return _unpack(json.loads(archive.read("content.json")), archive), about
    except (*_DAMAGE, AttributeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not a crashsev model ({error})") from error
    raise InputError(
        f"{path} has format version {version}, and this crashsev reads up to {FORMAT_VERSION}. "
        "Upgrade crashsev."
    )


def _pack(value: Any, archive: zipfile.ZipFile) -> Any:
    kind = type(value)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_pack(item, archive) for item in value]
    if isinstance(value, dict):
        return {"dict": {key: _pack(item, archive) for key, item in value.items()}}
    if _HOMES.get(kind.__name__) == kind.__module__:
        cached = [
            name for name in vars(value) if isinstance(getattr(kind, name, 0), cached_property)
        ]
        state = {name: item for name, item in vars(value).items() if name not in cached}
        return {"class": kind.__name__, "state": _pack(state, archive)}
    tag = "npy" if isinstance(value, np.ndarray) else "skops"
    name = f"{len(archive.namelist())}.{tag}"
    with archive.open(name, "w", force_zip64=True) as file:
        if tag == "npy":
            np.save(file, value, allow_pickle=False)
        else:
            file.write(import_module("skops.io").dumps(value))
    return {tag: name}


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_unpack(item, archive) for item in value]
        case {"dict": items}:
            return {key: _unpack(item, archive) for key, item in items.items()}
        case {"npy": name}:
            with archive.open(name) as file:
                return np.load(file, allow_pickle=False)
        case {"skops": name}:
            return import_module("skops.io").loads(archive.read(name), trusted=_TRUSTED)
        case {"class": name, "state": state}:
            instance = object.__new__(getattr(import_module(_HOMES[name]), name))
            vars(instance).update(_unpack(state, archive))
            return instance
    return value
