"""What the studies' plans share: making a variant, and refusing a key that has no effect on it."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field

from crashsev.evaluation.metrics import FULL
from crashsev.pipeline.checking import check_uses
from crashsev.settings.params import Params, check_fit
from crashsev.settings.sections import Seed
from crashsev.studies.fits.variant import Variant
from crashsev.support.errors import InputError, listed, nearest
from crashsev.support.validation import StrictModel, dotted, overlay


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed that is listed twice would count one fit twice")
    return seeds


def _is_a_metric(name: str) -> str:
    if name not in FULL:
        raise ValueError(f"{name!r} should be {listed(FULL)}")
    return name


Seeds = Annotated[list[Seed], Field(min_length=2), AfterValidator(_distinct)]
Splits = Annotated[int, Field(ge=2)]
Changes = dict[str, Any]
# By data set and name.
Variants = dict[tuple[str, str], Variant]
Metric = Annotated[str, AfterValidator(_is_a_metric)]

SEEDS = ("seed", "split.seed")
# Only the comparison can keep to the training rows: the others rebuild published test scores.
PROTOCOL = (*SEEDS, "split.score", "model")
TEST_ROWS = ("run", "split.by", "split.test_size", "split.score")
_SAMPLE_EPOCHS = 2


class StudyPlan(StrictModel):
    """A study's entry under `studies` in params.yaml."""

    def check(self, params: Params) -> None:
        """Refuse what the study cannot honour, before any fit."""

    @abstractmethod
    def sample(self) -> Self:
        """A few of the same fits, for the spot check."""


def briefly(common: Changes) -> Changes:
    """For a sample. A change to a network's training shows within its first epochs."""
    return overlay(common, {"bilstm": {"max_epochs": _SAMPLE_EPOCHS}})


def make_variant(params: Params, where: str, *layers: Changes) -> Variant:
    """The defaults and the user's methods, with each layer laid over the last."""
    content: Changes = {}
    for changes in layers:
        content = overlay(content, changes)
    made = Variant.parse(content | {"custom": params.custom}, f"studies.{where}")
    if len(made.run) > 1 or len(made.resamplers) > 1:
        raise InputError(f"studies.{where}: a variant has one data set and one resampler")
    declaration = params.declaration(made.dataset)
    check_fit(made, declaration, made.dataset)
    for name in made.inputs or ():
        if name not in declaration.inputs:
            advice = nearest(name, declaration.inputs)
            raise InputError(f"studies.{where}: {made.dataset} has no input {name!r}. {advice}")
    made = made.model_copy(update={"resamplers": made.treatments(declaration.paper)})
    check_uses(made.used(), made)
    return made


def honour(where: str, changes: Changes, fits: Iterable[Variant], fixed: Sequence[str]) -> None:
    """Refuse a key that the study sets for itself, or that none of these fits reads."""
    fits = list(fits)
    for key in dotted(changes):
        if key in fixed or key.startswith("custom"):
            raise InputError(f"studies.{where}.{key} cannot be set here: the study sets it")
        if key != "label" and not any(fit.reads(key) for fit in fits):
            models = listed(dict.fromkeys(method.name for fit in fits for method in fit.used()))
            raise InputError(f"studies.{where}.{key} would have no effect on {models}")


def check_not_overridden(where: str, common: Changes, variants: Iterable[Changes]) -> None:
    own = [dotted(changes) for changes in variants]
    for key in dotted(common):
        if all(key in keys for keys in own):
            raise InputError(f"studies.{where}.{key} would have no effect: every variant sets it")


def names_in(common: Changes, key: str, default: list[str], where: str) -> list[str]:
    names = common.get(key, default)
    if not (isinstance(names, list) and names):
        raise InputError(f"studies.{where}.common.{key} should be a list of names")
    return names


def check_splits(fit: Variant, params: Params, splits: int, key: str) -> None:
    by_date = fit.split.by_date(params.declaration(fit.dataset))
    if by_date and splits > 1:
        raise InputError(
            f"studies.{key} asks for {splits} splits of {fit.dataset}, but there is only one by "
            "date. Set the study's common.split.by to crash, or ask for 1 if it allows that."
        )
    if splits == 1 and not by_date:
        raise InputError(f"studies.{key} should be 2 or more: an interval needs repeated splits")
