"""Saving fitted objects as data: a zip of JSON and NumPy arrays. Loading runs no code from it.

Our own classes hold only lists, text and arrays, so they do not depend on a library's version.
Each says in its `Saved` schema what it saves.
"""

import json
import pkgutil
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from crashsev.io.files import replacing
from crashsev.models import foreign
from crashsev.models.migration import migrate
from crashsev.support.errors import InputError

FORMAT_VERSION = 3

# The only classes that a file can ask for, by their names in the format.
STORED = {
    "Balance": "crashsev.preprocessing.resampling:ClassCounts",
    "BiLSTMClassifier": "crashsev.nn.bilstm:BiLSTMClassifier",
    "Boosting": "crashsev.models.boosting:Boosting",
    "Calibrator": "crashsev.models.calibration:Calibrator",
    "Encoding": "crashsev.preprocessing.encoding:Encoding",
    "Ensemble": "crashsev.models.ensemble:Ensemble",
    "Members": "crashsev.models.ensemble:Members",
    "OneHot": "crashsev.preprocessing.encoding:OneHot",
    "OrderedLogit": "crashsev.models.ordered_logit:OrderedLogit",
    "Prepared": "crashsev.preprocessing.prepared:Prepared",
    "Rates": "crashsev.preprocessing.target_encoding:TargetEncoding",
    "Seen": "crashsev.models.seen:Seen",
    "Sides": "crashsev.models.calibration:NestedCalibrator",
    "Standardised": "crashsev.preprocessing.encoding:Standardised",
    "TiedNeighbours": "crashsev.models.knn:TiedNeighbours",
    "Usual": "crashsev.models.usual:Usual",
}
_NAMES = {path: name for name, path in STORED.items()}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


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
                content, about = migrate(json.loads(archive.read("content.json")), about, version)
                return _unpack(content, archive), about
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not a crashsev model ({error})") from error
    raise InputError(
        f"{path} has format version {version}, and this crashsev reads up to {FORMAT_VERSION}. "
        "Upgrade crashsev."
    )


def check_storable(estimator: Any) -> None:
    """Refuse an estimator that could be loaded only by running code that the file names."""
    if _stored_name(estimator) is None:
        foreign.dumps(estimator)


def _stored_name(value: Any) -> str | None:
    return _NAMES.get(f"{type(value).__module__}:{type(value).__name__}")


def _pack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_pack(item, archive) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _pack(list(value), archive)}
    if isinstance(value, dict):
        return {"dict": {key: _pack(item, archive) for key, item in value.items()}}
    if name := _stored_name(value):
        state = value.Saved.model_validate(value, from_attributes=True)
        return {"class": name, "state": _pack(dict(state), archive)}
    tag = "npy" if isinstance(value, np.ndarray) else "skops"
    name = f"{len(archive.namelist())}.{tag}"
    with archive.open(name, "w", force_zip64=True) as file:
        if tag == "npy":
            np.save(file, value, allow_pickle=False)
        else:
            file.write(foreign.dumps(value))
    return {tag: name}


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_unpack(item, archive) for item in value]
        case {"tuple": items}:
            return tuple(_unpack(items, archive))
        case {"dict": items}:
            return {key: _unpack(item, archive) for key, item in items.items()}
        case {"npy": name}:
            with archive.open(name) as file:
                return np.load(file, allow_pickle=False)
        case {"skops": name}:
            return foreign.loads(archive.read(name))
        case {"class": name, "state": state}:
            kind = pkgutil.resolve_name(STORED[name])
            instance = object.__new__(kind)
            vars(instance).update(kind.Saved.parse(_unpack(state, archive), name))
            return instance
    return value
