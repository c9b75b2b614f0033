"""Target encoding: the KSI rate of each street, town or map cell, which one-hot cannot hold.

A training row's rates come from other folds' crashes, so they never hold its own outcome.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from crashsev.data.dataset import Sample
from crashsev.io.columns import RARE, Categories, Inputs
from crashsev.io.text import label_key
from crashsev.preprocessing.splitting import S, folds
from crashsev.schema.privacy import are_common
from crashsev.support.validation import Matrix, State, Vector

_CELLS_ACROSS = (64, 256)
_FOLDS = 10
_PRIOR_ROWS = 10
# A rate is used if it predicts other folds by this many standard errors. A weaker one does harm.
_CLEAR = 2


@dataclass
class TargetEncoding:
    """A column of `table` for each of `names`, and a row per level. The last is for all others.

    With two `sources`, the levels are a map's cells, and `grid` has its corner and a cell's sides.
    """

    class Saved(State):
        sources: list[str]
        grid: Vector | None
        levels: dict[str, int]
        names: list[str]
        table: Matrix

    sources: list[str]
    grid: np.ndarray | None
    levels: dict[str, int]
    names: list[str]
    table: np.ndarray

    @classmethod
    def fit(
        cls, rows: Sample, sources: list[str], grid: np.ndarray | None, title: str
    ) -> tuple[Self, Inputs]:
        """Also the training rows' own, from the other folds."""
        keys, codes = _levels(rows.inputs, sources, grid)
        # Rare levels and cells share the last row, so none of them is stored.
        is_own = are_common(codes, len(keys), rows.groups) & (
            np.array(keys, object) != label_key(RARE)
        )
        keys = list(compress(keys, is_own))
        codes = np.where(is_own, np.cumsum(is_own) - 1, len(keys))[codes]
        outcomes = {"KSI rate": rows.y >= rows.first_ksi}
        outcomes |= {"mean class": rows.y} if rows.n_classes > 2 else {}
        Y, sizes = np.array(list(outcomes.values()), float), np.bincount(codes, None, len(keys) + 1)

        def means(among: np.ndarray) -> np.ndarray:
            sums = [np.bincount(codes[among], y - y.mean(), len(sizes)) for y in Y[:, among]]
            return np.array(sums) / (np.bincount(codes[among], None, len(sizes)) + _PRIOR_ROWS)

        unseen = np.empty_like(Y)
        for kept, held in folds(rows.y, rows.groups, _FOLDS, seed=0):
            unseen[:, held] = means(kept)[:, codes[held]] if len(kept) else 0
        # Standard errors are by crash, as its rows are correlated.
        covariances = [
            np.bincount(rows.groups, (u - u.mean()) * (y - y.mean())) for u, y in zip(unseen, Y)
        ]
        clear = np.array(
            [by_crash.sum() > _CLEAR * np.linalg.norm(by_crash) for by_crash in covariances]
        )
        chosen, counts = np.append(clear, clear.any()), np.log([*sizes[:-1], 1])
        kinds = np.array([*outcomes, "count"])[chosen]
        names = [f"{sources[0]} ({title}{kind})" for kind in kinds]
        table = np.vstack([means(np.arange(len(rows))), np.log1p([*sizes[:-1], 0])])[chosen].T
        levels = {key: code for code, key in enumerate(keys)}
        own = np.vstack([unseen, counts[codes]])[chosen].astype(np.float32)
        return cls(sources, grid, levels, names, table.copy()), dict(zip(names, own))

    def __call__(self, inputs: Inputs) -> Inputs:
        keys, codes = _levels(inputs, self.sources, self.grid)
        place = np.array([self.levels.get(key, -1) for key in keys], int)[codes]
        return dict(zip(self.names, self.table.astype(np.float32)[place].T))


def fit_target_encodings(rows: S) -> tuple[list[TargetEncoding], S]:
    """Those that tell anything, and the rows with them among their inputs."""
    many = np.clip(len(rows) // 100, 8, 20)  # Levels, of which a small file can learn fewer.
    fitted = [
        TargetEncoding.fit(rows, [name], None, "")
        for name, values in rows.inputs.items()
        if isinstance(values, Categories) and np.count_nonzero(values.counts()) > many
    ]
    if rows.place and set(rows.place) <= rows.inputs.keys():
        points = np.column_stack([np.asarray(rows.inputs[name]) for name in rows.place])
        if len(points := points[~np.isnan(points).any(1)].astype(float)):
            low, high = np.quantile(points, [0.02, 0.98], axis=0)
            for cells in _CELLS_ACROSS if (high > low).all() else ():
                grid = np.concatenate([low, (high - low) / cells])
                fitted.append(
                    TargetEncoding.fit(rows, list(rows.place), grid, f"cell of {cells}, ")
                )
    added = {name: values for _, own in fitted for name, values in own.items()}
    return [one for one, own in fitted if own], replace(rows, inputs=rows.inputs | added)


def with_target_encodings(rates: list[TargetEncoding], inputs: Inputs) -> Inputs:
    return inputs | {name: values for one in rates for name, values in one(inputs).items()}


def _levels(
    inputs: Inputs, sources: list[str], grid: np.ndarray | None
) -> tuple[list[str], np.ndarray]:
    """Each level's key, and each row's level."""
    if isinstance(values := inputs[sources[0]], Categories):
        return list(map(label_key, values.labels)), values.codes
    assert grid is not None
    cells = np.floor(
        (np.column_stack([np.asarray(inputs[n]) for n in sources]) - grid[:2]) / grid[2:]
    )
    numbers = np.nan_to_num(cells.clip(-5000, 5000) @ [1, 2**14], nan=2**30).astype(int)
    distinct, codes = np.unique(numbers, return_inverse=True)
    return list(map(str, distinct.tolist())), codes
