"""The DBS-Adam paper's network as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crashsev.nn import training
from crashsev.nn.architecture import Architecture
from crashsev.nn.losses import FocalLoss
from crashsev.preparation.splitting import stratified

LOSSES = ("focal", "weighted", "cross_entropy")


class BiLSTMClassifier(ClassifierMixin, BaseEstimator):
    """Bidirectional LSTM layers, a ReLU layer and softmax, with dropout between them.

    X is (rows, inputs), each row a sequence of length one, or (rows, steps, inputs) with NaN after
    a sequence's end. docs/python.md describes the arguments.

    >>> X, y = [[0.0], [1.0]] * 32, ["slight", "serious"] * 32
    >>> model = BiLSTMClassifier(units=(16,), lr=0.02, patience=None, random_state=0).fit(X, y)
    >>> model.predict([[1.0]]).tolist()
    ['serious']
    """

    def __init__(
        self,
        units: Sequence[int] = (256, 128),
        *,
        dense: int = 64,
        merge: str = "sum",
        dropout: float = 0.4,
        standardise: bool = True,
        optimizer: str = "adam",
        lr: float = 1e-3,
        dbs: Mapping[str, Any] | None = None,
        loss: str = "focal",
        focal_gamma: float = 2.0,
        focal_alpha: float = 0.25,
        class_weight: str | dict[Any, float] | None = None,
        batch_size: int = 32,
        max_epochs: int = 30,
        patience: int | None = 6,
        validation_size: float = 0.15,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.units = units
        self.dense = dense
        self.merge = merge
        self.dropout = dropout
        self.standardise = standardise
        self.optimizer = optimizer
        self.lr = lr
        self.dbs = dbs
        self.loss = loss
        self.focal_gamma = focal_gamma
        self.focal_alpha = focal_alpha
        self.class_weight = class_weight
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.validation_size = validation_size
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, validation: tuple[Any, Any] | None = None, groups: Any = None
    ) -> Self:
        """Early stopping watches `validation`, or else rows set aside with their `groups` whole."""
        fit_together([self], X, y, validation, groups)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = self._scaled(self._validate(X, reset=False))
        # In float64, so that a row's result does not depend on the rows beside it.
        weights = torch.tensor(self.weights_[None], dtype=torch.float64)
        with training.one_thread():
            network = training.network_type(X)(self._architecture(X), weights)
            logits = training.logits_of(network, torch.tensor(X, dtype=torch.float64))
            return logits[0].softmax(-1).numpy()

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def _validate(self, X: Any, reset: bool) -> np.ndarray:
        """Check X. Sequences count their last axis as the inputs."""
        sequences = getattr(X, "ndim", None) == 3 or (isinstance(X, list) and np.ndim(X) == 3)
        if reset:
            self.sequences_ = sequences
        elif sequences != self.sequences_:
            raise ValueError(f"X should have {2 + self.sequences_} dimensions, as it had in fit")
        if not sequences:
            return validate_data(self, X, dtype=np.float32, reset=reset)
        X = np.asarray(X, np.float32)
        padding = np.isnan(X).all(2)
        if padding[:, 0].any() or (padding[:, :-1] > padding[:, 1:]).any():
            raise ValueError("a sequence needs a first step, and NaN only after its last")
        validate_data(self, X[~padding], reset=reset)
        return X

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) / self.scale_

    def _architecture(self, X: np.ndarray) -> Architecture:
        return Architecture(
            X.shape[-1], len(self.classes_), tuple(self.units), self.dense, self.merge
        )

    def _recipe(self) -> training.Recipe:
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be in [0, 1), got {self.dropout!r}")
        seed = int(check_random_state(self.random_state).randint(2**31))
        dbs = self.dbs if self.dbs and self.optimizer == "dbs_adam" else {}
        return training.Recipe(seed, self.optimizer, self.lr, self.dropout, dbs)

    def _loss(self, y: np.ndarray) -> FocalLoss:
        if self.loss not in LOSSES:
            raise ValueError(f"loss must be one of {', '.join(LOSSES)}, got {self.loss!r}")
        gamma, alpha = (self.focal_gamma, self.focal_alpha) if self.loss == "focal" else (0, 1)
        weighting = self.class_weight or ("balanced" if self.loss == "weighted" else None)
        if weighting is None:
            return FocalLoss(gamma, alpha)
        weights = compute_class_weight(weighting, classes=self.classes_, y=self.classes_[y])
        return FocalLoss(gamma, (alpha * weights).tolist())


def fit_together(
    models: Sequence[BiLSTMClassifier],
    X: Any,
    y: Any,
    validation: tuple[Any, Any] | None = None,
    groups: Any = None,
) -> None:
    """Fit classifiers as one batched model, which suits a GPU.

    They may differ in `random_state`, `optimizer`, `lr`, `dropout` and `dbs` alone.
    """
    first = models[0]
    for name in ("batch_size", "max_epochs", "patience"):
        if (value := getattr(first, name)) is not None and value < 1:
            raise ValueError(f"{name} must be at least 1, got {value!r}")
    y = validate_data(first, y=y)
    check_classification_targets(y)
    classes, y = np.unique(y, return_inverse=True)
    for model in models:
        rows, model.classes_ = model._validate(X, reset=True), classes
    if len(rows) != len(y):
        raise ValueError(f"X has {len(rows)} samples but y has {len(y)}")
    recipes, loss = [model._recipe() for model in models], first._loss(y)
    if validation is not None:
        if not np.isin(validation[1], classes).all():
            raise ValueError("the validation rows have a class that the training rows lack")
        validation = first._validate(validation[0], False), np.searchsorted(classes, validation[1])
    elif first.patience is not None:
        together = (
            np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )
        kept, held = stratified(y, together, first.validation_size, recipes[0].seed)
        validation = (rows[held], y[held]) if len(held) else None
        rows, y = rows[kept], y[kept]
    steps = rows.reshape(-1, rows.shape[-1])
    mean, spread = np.nanmean(steps, 0, float), np.nanstd(steps, 0, float)
    varies = first.standardise & (spread > 1e-9)
    for model in models:
        model.mean_ = (mean * first.standardise).astype(np.float32)
        model.scale_ = np.where(varies, spread, 1).astype(np.float32)
    with Progress(console=Console(stderr=True), disable=not first.verbose) as progress:
        bar = progress.add_task(f"BiLSTM on {len(y):,} rows", total=first.max_epochs)
        results = training.train(
            first._architecture(rows),
            recipes,
            loss,
            (first._scaled(rows), y),
            validation and (first._scaled(validation[0]), validation[1]),
            batch_size=first.batch_size,
            max_epochs=first.max_epochs,
            patience=first.patience,
            device=first.device,
            on_epoch=lambda: progress.advance(bar),
        )
        progress.update(bar, total=progress.tasks[0].completed)
    for model, result in zip(models, results):
        model.weights_, model.best_epoch_ = result.weights, result.best_epoch
        model.train_loss_, model.validation_loss_ = result.train_loss, result.validation_loss
        model.difficulty_ = np.concatenate(result.difficulty)
        model.batch_counts_ = np.concatenate(result.batch_counts)
        model.tuned_ = {"max_epochs": result.best_epoch}
