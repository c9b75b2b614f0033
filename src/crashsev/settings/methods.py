"""One record for each model, resampler, network, optimiser and loss, built in or the user's own.

A record names its class by path, so a library is imported only when its method is used. The
built-in records lie beside their code, in each package's methods.yaml.
"""

import copy
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from crashsev.io.files import read_yaml
from crashsev.support.errors import InputError, listed
from crashsev.support.validation import StrictModel

Kind = Literal["model", "resampler", "network", "optimizer", "loss"]
Ability = Literal[
    "users_own",  # A class of the user's: its `predict` decides, and its `fit` may ask for rows.
    "float32",  # A model that loses nothing on the float32 matrix. Others get float64.
    "scalable",  # A model that copes with millions of rows.
    "tunes",  # A model that takes validation rows, and records in `tuned_` what it chose on them.
    "network",  # A model whose `network`, `optimizer` and `loss` are methods too.
    "weights_classes",  # A resampler or loss that weights the classes equally.
    "moves_thresholds",  # A resampler that changes the decision, and not the fit.
    "in_step",  # An optimiser or loss that needs no autograd, closure or separate tensors.
]

_PACKAGE = Path(__file__).parents[1]


class Method(StrictModel):
    """`builder` is called with `params`, and with each argument in `settings`, whose value is
    that key of params.yaml. Every key of its `section` there is an argument too.

    `kind` is None for a user's class, until that is imported.
    """

    name: str = ""
    kind: Kind | None = None
    label: str = ""
    builder: str | Callable[..., Any] | None = None
    params: dict[str, Any] = {}
    settings: dict[str, str] = {}
    section: str | None = None
    abilities: list[Ability] = []

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """The record of an unfitted scikit-learn or imbalanced-learn estimator."""
        params = estimator.get_params(deep=False)
        if params.get("random_state", 0) is None:
            del params["random_state"]  # The run's seed takes its place.
        name = type(estimator).__name__
        return cls(
            name=name, label=name, builder=type(estimator), params=params, abilities=["users_own"]
        )

    def with_params(self, params: Mapping[str, Any]) -> Self:
        """A copy in which these arguments are fixed, whatever the settings say."""
        free = {argument: key for argument, key in self.settings.items() if argument not in params}
        return self.model_copy(update={"params": self.params | dict(params), "settings": free})

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def load(self) -> Callable[..., Any]:
        """The class, imported."""
        assert self.builder is not None
        return pkgutil.resolve_name(self.builder) if isinstance(self.builder, str) else self.builder

    def takes(self, argument: str) -> bool:
        return argument in inspect.signature(self.load()).parameters

    def fit_takes(self, argument: str) -> bool:
        fit = getattr(self.load(), "fit", None)
        return fit is not None and argument in inspect.signature(fit).parameters

    def build(self, *arguments: Any, **offered: Any) -> Any:
        """A new instance. It gets each `offered` argument that it takes and `params` leaves out."""
        params = {name: value for name, value in offered.items() if self.takes(name)}
        params |= {name: _built(value, offered) for name, value in self.params.items()}
        return self.load()(*arguments, **params)

    def with_parts(self) -> Iterator["Method"]:
        """This method, then those among its arguments, such as a network's optimiser."""
        yield self
        pending = list(self.params.values())
        while pending:
            if isinstance(value := pending.pop(0), Method):
                yield from value.with_parts()
            elif isinstance(value, list):
                pending += value


def _built(value: Any, offered: Mapping[str, Any]) -> Any:
    """A fresh copy of an argument, with any estimators in it built."""
    if isinstance(value, Method) and value.kind is None:
        return value.build(**offered)
    if not isinstance(value, list):
        return copy.deepcopy(value)
    items = [_built(item, offered) for item in value]
    is_step = len(value) > 1 and isinstance(value[0], str) and isinstance(value[1], Method)
    return tuple(items) if is_step else items


@cache
def built_in(kind: Kind | None = None) -> dict[str, Method]:
    """The built-in methods of one kind, or of all, by name."""
    if kind is not None:
        return {name: method for name, method in built_in().items() if method.kind == kind}
    return {
        name: Method(name=name, kind=of_kind, builder=record.pop("class", None), **record)
        for package in ("models", "nn", "preprocessing")
        for of_kind, records in read_yaml(_PACKAGE / package / "methods.yaml").items()
        for name, record in records.items()
    }


def choose(name: str, methods: Mapping[str, Method], key: str) -> Method:
    """The method that `key` names."""
    if name not in methods:
        raise InputError(f"{key} must be {listed(methods)}, got {name!r}")
    return methods[name]
