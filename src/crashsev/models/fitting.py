"""Fitting one model, whichever record it comes from."""

from collections.abc import Sequence
from copy import copy
from itertools import starmap
from typing import Any

import joblib

from crashsev.preprocessing.prepared import Prepared, in_proportion
from crashsev.settings.methods import Method, built_in
from crashsev.support.errors import InputError, blaming, noting_warnings
from crashsev.support.parallel import LARGE, in_threads


def tunes(model: Method) -> bool:
    """Whether it wants validation rows. A user's class asks for them by an argument of `fit`."""
    return model.can("tunes") or (model.can("users_own") and model.fit_takes("validation"))


def weighting(model: Method) -> str:
    """The argument by which this model weights its classes."""
    if model.takes("class_weight"):
        return "class_weight"
    if model.fit_takes("sample_weight"):
        return "sample_weight"
    raise InputError(
        f"{model.name} cannot weight its classes: it takes neither class_weight nor sample_weight"
    )


def build(model: Method, prepared: Prepared, resampler: Method, seed: int) -> Any:
    """An unfitted estimator for these rows."""
    if resampler.can("weights_classes") and weighting(model) == "class_weight":
        model = model.with_params({"class_weight": "balanced"})
    if model.can("network") and model.params["monitor"] == "auto" and prepared.balance.grew:
        # After oversampling, the loss on real rows is lowest before the network has learned.
        model = model.with_params({"monitor": "macro_f1"})
    encoding = prepared.encoding
    offered = {"encoding": encoding, "one_hot": encoding.one_hot, "first_ksi": prepared.first_ksi}
    if model.can("users_own"):
        offered["feature_names"] = encoding.feature_names
    return model.build(**offered, random_state=seed)


def fit(model: Method, prepared: Prepared, resampler: Method, seed: int) -> Any:
    """Its errors and warnings, such as a failure to converge, name the model."""
    with noting_warnings(f"{model.name}: "):
        return _fit(model, prepared, resampler, seed)


def fit_each(jobs: Sequence[tuple[Method, Prepared]], resampler: Method, seed: int) -> list[Any]:
    """On every core, if they are all built-in models that would each use one."""

    def is_small(model: Method, prepared: Prepared) -> bool:
        rows = model.params.get("sized_for") or len(prepared.rows[1])
        return model.name in built_in() and model.can("scalable") and rows < LARGE

    if not all(starmap(is_small, jobs)):
        return [fit(*job, resampler, seed) for job in jobs]
    # Python catches warnings for all threads at once, so these go without the model's name.
    return list(in_threads(lambda job: _fit(*job, resampler, seed), jobs, joblib.cpu_count()))


def _fit(model: Method, prepared: Prepared, resampler: Method, seed: int) -> Any:
    (X, y), groups, balanced = prepared.rows, prepared.groups, resampler.can("weights_classes")
    # Solvers stall in float32, at a point that depends on the processor. These are also copies,
    # which a model may alter without harm to the next.
    as_given = model.can("float32")
    extra: dict[str, Any] = {}
    if tunes(model):
        held = prepared.validation
        extra["validation"] = (
            held if as_given or not held else (held[0].astype(float), held[1].copy())
        )
    if prepared.weight is not None and model.fit_takes("sample_weight"):
        extra["sample_weight"] = prepared.weight.copy()
    elif prepared.weight is not None:
        drawn = in_proportion(prepared.weight)
        X, y, groups = X[drawn], y[drawn], None if groups is None else groups[drawn]
    if model.can("users_own"):
        offered = {"groups": groups, "feature_names": prepared.encoding.feature_names}
        extra |= {name: copy(value) for name, value in offered.items() if model.fit_takes(name)}
    if balanced and weighting(model) == "sample_weight":
        from sklearn.utils.class_weight import compute_sample_weight

        extra["sample_weight"] = compute_sample_weight("balanced", y)
    with blaming(model.name):
        estimator = build(model, prepared, resampler, seed)
        estimator.fit(X if as_given else X.astype(float), y.copy(), **extra)
        if not hasattr(estimator, "classes_"):
            raise InputError("it sets no classes_ in fit, as a classifier must")
    return estimator
