"""Refusing a user's method before any training: its path, its kind and its arguments."""

import inspect
import re
import warnings
from collections.abc import Iterable
from typing import Any

from crashsev.schema.declaration import MAX_CLASSES
from crashsev.settings.methods import Kind, Method, built_in
from crashsev.settings.params import Params, advising_on_params
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError, blaming

_NEEDS: dict[Kind, str] = {
    "model": "a scikit-learn classifier",
    "resampler": "an imbalanced-learn sampler",
    "network": "a torch network",
    "optimizer": "a torch optimiser",
    "loss": "a torch loss",
}
_TRIAL_ROWS = 300
# An error that may come only from the made-up rows, which lack the real columns and their names.
_ABOUT_THE_ROWS = re.compile(
    r"(?i)index|shape|dimension|length|n_features|n_samples|\d features|KeyError|not in list"
)


def check(params: Params) -> None:
    """The stage that comes first, so that a fault in params.yaml costs no training."""
    with advising_on_params():
        check_run(params, [params.datasets[name].paper for name in params.run])


def check_custom(settings: Settings) -> None:
    """Import each entry of `custom`, and try its arguments."""
    for name, custom in settings.custom.items():
        record = custom.record(name)
        with blaming(f"custom.{name}"):
            for part in record.with_parts():
                _imported(part)
            _try(settings.method(name, record.kind or kind_of(record)))


def check_uses(methods: Iterable[Method], settings: Settings) -> None:
    """Refuse a user's class in the place of another kind, or with weights that it cannot take."""
    parts = [part for method in methods for part in method.with_parts()]
    own = [part for part in parts if part.name in settings.custom]
    for method in own:
        if settings.custom[method.name].builder and (kind := kind_of(method)) != method.kind:
            raise InputError(
                f"custom.{method.name} is {_NEEDS[kind]}, but stands where {_NEEDS[method.kind]} "  # type: ignore[index]
                "is needed"
            )
    if any(part.kind == "resampler" and part.can("weights_classes") for part in parts):
        for model in (method for method in own if method.kind == "model"):
            from crashsev.models.fitting import weighting

            weighting(model)


def check_run(settings: Settings, papers: Iterable[str]) -> None:
    """All the checks of a run that saves its `best`. `papers` are its data sets' resamplers."""
    check_custom(settings)
    names = [name for paper in papers for name in settings.treatments(paper)]
    resamplers = [settings.method(name, "resampler") for name in names]
    models = [settings.method(name, "model") for name in (*settings.classical.models, "bilstm")]
    check_uses([*resamplers, *models], settings)
    check_uses([*settings.blended(), settings.candidate("bilstm")], settings)
    for model in (m for m in settings.blended() if m.can("network")):
        if (network := model.params["network"]).builder:
            raise InputError(
                f"best.candidates: {model.name} cannot be saved safely, as opening it would run "
                f"the code of {network.name}. Blend it in the comparison study instead."
            )
    for model in (m for m in settings.blended() if m.kind == "model" and m.name in settings.custom):
        from crashsev.models.storage import check_storable

        try:
            check_storable(_try(model))
        except InputError as error:
            raise InputError(
                f"best.candidates: {model.name} cannot be saved safely, as {error}. Put it in "
                "classical.models, tune a built-in with `base`, or blend it in the comparison "
                "study, which saves no model."
            ) from error


def kind_of(method: Method) -> Kind:
    found = _imported(method)
    bases = {f"{base.__module__}.{base.__name__}" for base in getattr(found, "__mro__", ())}
    if "torch.optim.optimizer.Optimizer" in bases:
        return "optimizer"
    if bases and hasattr(found, "fit_resample"):
        return "resampler"
    others = {
        "sklearn.base.RegressorMixin",
        "sklearn.base.ClusterMixin",
        "sklearn.base.OutlierMixin",
    }
    if bases and hasattr(found, "fit") and hasattr(found, "predict") and not bases & others:
        return "model"
    if "torch.nn.modules.module.Module" in bases:
        _, *arguments = inspect.signature(found.forward).parameters.values()
        named = (one for one in arguments if one.kind == one.POSITIONAL_OR_KEYWORD)
        return "network" if sum(one.default is one.empty for one in named) == 1 else "loss"
    raise InputError(f"{method.builder} is none of these: {', '.join(_NEEDS.values())}")


def _imported(method: Method) -> Any:
    try:
        return method.builder and method.load()
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(
            f"cannot import {method.builder} ({error}). A class is named as module.Class, and the "
            "pipeline finds a module of your own in src/custom/. A queued experiment has only the "
            "files that you have given to `git add`."
        ) from error


def _try(method: Method) -> Any:
    """Build it, and fit it on made-up rows. Returns a model as far as it could be fitted."""
    if method.builder is None:
        return None
    is_network = method.kind == "network"
    if method.kind in ("network", "optimizer", "loss"):
        small = {"units": [2], "dense": 0, "max_epochs": 1, "batch_size": _TRIAL_ROWS}
        method = built_in()["bilstm"].with_params(
            small | {str(method.kind): method, "device": "cpu"}
        )
    elif method.can("network"):
        method = method.with_params({"max_epochs": 1, "device": "cpu"})
    encoding, _, _ = _trial_rows()
    names = encoding.feature_names
    built = method.build(
        encoding=encoding, one_hot=encoding.one_hot, classes=["a", "b"], feature_names=names
    )
    if hasattr(built, "_parameter_constraints"):  # scikit-learn checks values only in `fit`.
        built._validate_params()
    if method.kind == "resampler":
        return None
    failures = []
    # A loss or a model may hold a weight for each class.
    for n_classes in range(2, (MAX_CLASSES if method.can("network") else 3) + 1):
        try:
            return _fit(method, built, n_classes)
        except Exception as error:
            failures.append(error)
    if method.can("users_own") and _ABOUT_THE_ROWS.search(repr(failures[0])):
        return built  # It may need the real ones.
    if is_network and isinstance(failures[0], RuntimeError):
        return built  # torch's error for a shape, and convolutions need more columns than these.
    raise failures[0]


def _fit(method: Method, estimator: Any, n_classes: int) -> Any:
    from crashsev.models.ensemble import probabilities

    encoding, X, y = _trial_rows(n_classes)
    offered = {"groups": y.argsort() // 2, "feature_names": encoding.feature_names}
    with warnings.catch_warnings(record=True):  # They would speak of the made-up rows.
        estimator.fit(X, y, **{k: v for k, v in offered.items() if method.fit_takes(k)})
        if not hasattr(estimator, "classes_"):
            raise InputError("it sets no classes_ in fit, as a classifier must")
        probabilities(estimator, X, n_classes)
    return estimator


def _trial_rows(n_classes: int = 2) -> tuple[Any, Any, Any]:
    import numpy as np

    from crashsev.preprocessing.encoding import Encoding

    X = np.random.default_rng(0).random((_TRIAL_ROWS, 8), np.float32)
    y = np.arange(_TRIAL_ROWS) % n_classes
    return Encoding.fit({str(i): column for i, column in enumerate(X.T)}), X, y
