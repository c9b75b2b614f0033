"""imbalanced-learn's oversamplers, one class at a time, on a quicker neighbour search."""

from collections.abc import Sequence

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SMOTEN, SMOTENC
from imblearn.under_sampling import EditedNearestNeighbours

from crashsev.io.columns import Rows
from crashsev.preprocessing.encoding import Encoding, OneHot
from crashsev.preprocessing.neighbours import Neighbours
from crashsev.settings.sections import Resampling

_DEFAULT = Resampling()
_ENN_NEIGHBOURS = 3
_ENN_RULES = {"vote": "mode", "unanimous": "all"}


class Smote:
    """Grows `all` the smaller classes, or the `rarest`, to the size of the largest.

    `notes_` says what did not go as asked.
    """

    def __init__(
        self,
        encoding: Encoding,
        classes: Sequence[str],
        neighbours: int = _DEFAULT.neighbours,
        grow: str = _DEFAULT.grow,
        random_state: int = 0,
    ) -> None:
        Resampling.parse({"neighbours": neighbours, "grow": grow}, "params")
        self.encoding, self.classes, self.random_state = encoding, classes, random_state
        self.neighbours, self.grow = neighbours, grow

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> Rows:
        counts: list[int] = np.bincount(y).tolist()
        made, self.notes_ = [(X, y)], list[str]()
        smaller = [label for label, count in enumerate(counts) if 0 < count < max(counts)]
        if self.grow == "rarest":
            smaller = sorted(smaller, key=counts.__getitem__)[:1]
        for label in smaller:
            k = min(self.neighbours, counts[label] - 1)
            about = f"{self.classes[label]!r} has {counts[label]} training rows"
            if k == 0:
                raise ValueError(f"{about}, and needs 2. Merge it with another class.")
            if k < self.neighbours:
                self.notes_.append(f"{about}, so it was grown from {k} neighbours")
            target = {label: max(counts)}
            new = self._synthesise(X, y, k, target, self.random_state + label)
            if not len(new):
                self.notes_.append(f"there were no rows to add to {self.classes[label]!r}")
            made.append((new, np.full(len(new), label, y.dtype)))
        X, y = map(np.concatenate, zip(*made))
        return X, y

    def _synthesise(
        self, X: np.ndarray, y: np.ndarray, k: int, target: dict[int, int], seed: int
    ) -> np.ndarray:
        """The new rows that bring one class up to about its `target` size."""
        sampler = SMOTE(k_neighbors=Neighbours(k + 1), sampling_strategy=target, random_state=seed)
        return sampler.fit_resample(X, y)[0][len(X) :]


class Adasyn(Smote):
    """Grows a class most where its rows lie among other classes'."""

    def _synthesise(
        self, X: np.ndarray, y: np.ndarray, k: int, target: dict[int, int], seed: int
    ) -> np.ndarray:
        sampler = ADASYN(n_neighbors=Neighbours(k + 1), sampling_strategy=target, random_state=seed)
        try:
            return sampler.fit_resample(X, y)[0][len(X) :]
        except (RuntimeError, ValueError) as error:  # No hard rows, or too few are missing.
            if not any(words in str(error) for words in ("No samples will be", "Not any neig")):
                raise
            return X[:0]


class SmoteNC(Smote):
    """Gives each synthetic row one real level per field."""

    def _synthesise(
        self, X: np.ndarray, y: np.ndarray, k: int, target: dict[int, int], seed: int
    ) -> np.ndarray:
        if not self.encoding.one_hot.any():
            return super()._synthesise(X, y, k, target, seed)
        compact, categorical = _to_levels(X, self.encoding)
        common = {"k_neighbors": k, "sampling_strategy": target, "random_state": seed}
        if categorical.all():
            sampler = SMOTEN(**common)
        else:
            sampler = SMOTENC(np.flatnonzero(categorical).tolist(), **common)
        return _to_one_hot(sampler.fit_resample(compact, y)[0][len(X) :], self.encoding)


class SmoteENN(Smote):
    """Then drops each row whose three neighbours outvote it, or are not `unanimous` for it."""

    def __init__(
        self,
        encoding: Encoding,
        classes: Sequence[str],
        neighbours: int = _DEFAULT.neighbours,
        grow: str = _DEFAULT.grow,
        enn: str = _DEFAULT.enn,
        random_state: int = 0,
    ) -> None:
        Resampling.parse({"enn": enn}, "params")
        super().__init__(encoding, classes, neighbours, grow, random_state)
        self.enn = enn

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> Rows:
        X, y = super().fit_resample(X, y)
        editor = EditedNearestNeighbours(
            sampling_strategy="all",
            n_neighbors=Neighbours(min(_ENN_NEIGHBOURS + 1, len(y))),
            kind_sel=_ENN_RULES[self.enn],
        )
        return editor.fit_resample(X, y)


def _to_levels(X: np.ndarray, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """One column per categorical field, and which columns those are."""
    columns, categorical = [], []
    for kind, block in zip(encoding.fields.values(), np.hsplit(X, encoding.starts[1:-1])):
        columns.append(block.argmax(1, keepdims=True) if isinstance(kind, OneHot) else block)
        categorical += [True] if isinstance(kind, OneHot) else [False, True][: kind.width]
    return np.hstack(columns), np.array(categorical)


def _to_one_hot(compact: np.ndarray, encoding: Encoding) -> np.ndarray:
    kinds = encoding.fields.values()
    ends = np.cumsum([1 if isinstance(kind, OneHot) else kind.width for kind in kinds])
    blocks = [
        block == np.arange(kind.width) if isinstance(kind, OneHot) else block
        for kind, block in zip(kinds, np.hsplit(compact, ends[:-1]))
    ]
    return np.hstack(blocks).astype(np.float32)
