"""The plans of the leaderboard, and of a user's own comparison."""

from pydantic import Field, PositiveInt

from crashsev.schema.declaration import Declaration, builtin
from crashsev.settings.params import Params
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans.rules import (
    PROTOCOL,
    SEEDS,
    TEST_ROWS,
    Changes,
    Metric,
    Variants,
    check_not_overridden,
    check_splits,
    honour,
    variant,
)
from crashsev.support.errors import InputError, nearest
from crashsev.support.validation import Name, StrictModel


class Leaderboard(StrictModel):
    splits: dict[Name, PositiveInt]
    common: Changes = {}
    sequence_units: list[PositiveInt]

    def variants(self, params: Params) -> Variants:
        return {
            (dataset, name): variant(
                params, "leaderboard.common", self.common, changes, {"run": [dataset]}
            )
            for dataset, splits in self.splits.items()
            for name, changes in _entries(params.declaration(dataset), splits).items()
        }

    def sequence_network(self, params: Params, dataset: str) -> Variant:
        own = {"run": [dataset], "resamplers": ["class_weight"]}
        units = {"bilstm": {"units": self.sequence_units}}
        return variant(params, "leaderboard.common", self.common, own, units)

    def fits(self, params: Params) -> list[Variant]:
        fits = list(self.variants(params).values())
        fixed = (*PROTOCOL, "run", "resamplers", "inputs", "borrow")
        honour("leaderboard.common", self.common, fits, fixed)
        for fit in fits:
            where = f"leaderboard.splits.{fit.dataset}"
            check_splits(fit, params, self.splits[fit.dataset], where)
        return [*fits, *(self.sequence_network(params, name) for name in self.splits)]


def _entries(declaration: Declaration, splits: int) -> dict[str, Changes]:
    """The leaderboard's models. All have the same inputs, unless they are `_unjoined`."""

    def calibrated(model: str, resampler: str = "none") -> Changes:
        best = {"candidates": [model], "resampler": resampler}
        return {"model": "best", "borrow": False, "best": best}

    entries: dict[str, Changes] = {"best": {"model": "best"}}
    if declaration.borrow:
        entries["best_local"] = {"model": "best", "borrow": False}
    if any(file.table == "vehicles" for file in declaration.files):
        inputs = [name for name in builtin("york").inputs if name in declaration.inputs]
        entries["best_unjoined"] = {"model": "best", "borrow": False, "inputs": inputs}
    papers, others = [declaration.paper_model], ["lightgbm"]
    if splits > 1 and not declaration.simulate:
        papers = ["random_tree", "knn", "logistic", "random_forest", "bilstm"]
        others = ["balanced_forest", "ordered_logit", "lightgbm"]
    for model in papers:
        resampler = (
            declaration.paper if model in ("bilstm", declaration.paper_model) else "undersample"
        )
        entries[model] = calibrated(model, resampler)
        entries[f"{model}_raw"] = {"model": model, "resamplers": [resampler]}
    return entries | {model: calibrated(model) for model in others}


class Comparison(StrictModel):
    run: list[Name] = Field(min_length=1)
    splits: PositiveInt = 10
    baseline: Name
    metrics: list[Metric] = Field(["ksi_auc", "balanced_accuracy", "macro_f1"], min_length=1)
    common: Changes = {}
    variants: dict[Name, Changes] = Field(min_length=2)

    def compared(self, params: Params) -> Variants:
        """While the main run scores validation rows, so does this study, within the same rows."""
        start = {"split": {"score": params.split.score}}
        return {
            (dataset, name): variant(
                params,
                f"comparison.variants.{name}",
                start,
                self.common,
                changes,
                {"run": [dataset]},
            )
            for dataset in self.run
            for name, changes in self.variants.items()
        }

    def fits(self, params: Params) -> list[Variant]:
        if self.baseline not in self.variants:
            advice = nearest(self.baseline, self.variants)
            raise InputError(f"studies.comparison.baseline is not one of its variants. {advice}")
        compared = self.compared(params)
        honour("comparison.common", self.common, compared.values(), (*SEEDS, "run"))
        check_not_overridden("comparison.common", self.common, self.variants.values())
        borrows = any(params.declaration(dataset).borrow for dataset in self.run)
        if not borrows and any("borrow" in one for one in (self.common, *self.variants.values())):
            raise InputError("studies.comparison: borrow would have no effect on its data sets")
        for name, changes in self.variants.items():
            own = [compared[dataset, name] for dataset in self.run]
            honour(f"comparison.variants.{name}", changes, own, (*SEEDS, *TEST_ROWS))
        for fit in compared.values():
            check_splits(fit, params, self.splits, "comparison.splits")
        return list(compared.values())
