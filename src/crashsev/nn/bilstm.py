"""The DBS-Adam paper's network as a scikit-learn classifier."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import BeforeValidator
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crashsev.io.columns import Rows
from crashsev.nn import training
from crashsev.nn.architecture import Architecture, Network
from crashsev.nn.losses import AutogradLoss, FocalLoss, build_loss
from crashsev.nn.own_network import OwnNetwork
from crashsev.preprocessing.splitting import stratified
from crashsev.settings.methods import Method, built_in, choose
from crashsev.settings.sections import BiLSTM, Split
from crashsev.support import progress
from crashsev.support.errors import require
from crashsev.support.validation import ClassWeight, Counts, Integers, State, Vector

_DEFAULT, _VALIDATION_SIZE = BiLSTM(), Split().validation_size
# A saved network keeps only the names of its optimiser and loss, and never their code.
_Named = Annotated[str, BeforeValidator(lambda part: getattr(part, "name", part))]


class BiLSTMClassifier(ClassifierMixin, BaseEstimator):
    """Bidirectional LSTM layers, a ReLU layer and softmax, with dropout between them.

    X is (rows, inputs), each row a sequence of length one, or (rows, steps, inputs) with NaN after
    a sequence's end.

    Parameters
    ----------
    units : sequence of int, default=(256, 128)
        The LSTM layers' sizes.
    network : callable, optional
        A `torch.nn.Module` class of your own, to train in place of the BiLSTM. It is built as
        ``network(n_inputs, n_classes)``, and maps (rows, inputs) to logits. `units`, `dense`,
        `merge` and `dropout` are then not used.
    dense : int, default=64
        The ReLU layer's size, or 0 for none.
    merge : {"sum", "concat", "forward"}, default="sum"
        How the two directions meet. "forward" is a one-way LSTM.
    dropout : float, default=0.4
        The share that is dropped after each hidden layer.
    standardise : bool, default=True
        Whether to z-score every column on the training rows.
    optimizer : str or callable, default="adam"
        "adam", "dbs_adam", "amsgrad", "adamw", "adabound", "sgd", or a torch optimiser's class.
        Give that its other arguments with `functools.partial`.
    lr : float, default=1e-3
        The learning rate.
    dbs : mapping, optional
        `DBSAdam`'s arguments, if the optimiser is "dbs_adam".
    loss : str or callable, default="focal"
        "focal", "weighted", "cross_entropy", or a torch loss: anything that takes logits and class
        indices, and gives their mean loss.
    focal_gamma, focal_alpha : float, default=2.0 and 0.25
        `FocalLoss`'s arguments, if the loss is "focal".
    class_weight : "balanced" or dict, optional
        Weights the classes in the loss.
    batch_size, max_epochs : int, default=32 and 30
        The rows in a step, and the most passes over all the rows.
    patience : int or None, default=6
        Keep the best epoch, and stop when it is this old. None runs every epoch and keeps the last.
    monitor : {"auto", "loss", "macro_f1"}, default="auto"
        What makes an epoch the best on the validation rows. "auto" is the loss with the classes
        weighted as in training. "loss" counts the classes equally, and also settles a tie in
        macro-F1. After oversampling, prefer macro-F1: the loss on real rows then rises from the
        first epoch.
    validation_size : float, default=0.15
        The share of rows to set aside, if `fit` is given no validation rows.
    device : str, default="auto"
        A torch device. "auto" is a GPU if there is one.
    random_state : int or RandomState, optional
        Seeds the weights, the batches and the dropout.
    verbose : bool, default=False
        Whether to print a line after each epoch.

    Attributes
    ----------
    classes_ : ndarray
        The labels, as in the columns of `predict_proba`.
    module_ : torch.nn.Module
        The trained `network`, if one was given.
    best_epoch_ : int
        The epoch whose weights were kept.
    train_loss_, validation_loss_ : list of float
        One for each epoch.
    difficulty_ : ndarray
        One for each batch: DBS-Adam's, or else 1.

    Examples
    --------
    >>> X, y = [[0.0], [1.0]] * 32, ["slight", "serious"] * 32
    >>> model = BiLSTMClassifier(units=(16,), lr=0.02, patience=None, random_state=0).fit(X, y)
    >>> model.predict([[1.0]]).tolist()
    ['serious']
    """

    class Saved(State):
        units: Annotated[list[int], BeforeValidator(list)]
        dense: int
        merge: str
        dropout: float
        standardise: bool
        optimizer: _Named
        lr: float
        dbs: dict[str, Any] | None
        loss: _Named
        focal_gamma: float
        focal_alpha: float
        class_weight: ClassWeight
        batch_size: int
        max_epochs: int
        patience: int | None
        monitor: str
        validation_size: float
        device: str
        random_state: int | None
        verbose: bool
        sequences_: bool
        n_features_in_: int
        classes_: Integers
        mean_: Vector
        scale_: Vector
        weights_: Vector
        best_epoch_: int
        train_loss_: list[float]
        validation_loss_: list[float]
        difficulty_: Vector
        batch_counts_: Counts
        tuned_: dict[str, int | None]

    network: Any = None  # A saved model never holds a user's.

    def __init__(
        self,
        units: Sequence[int] = tuple(_DEFAULT.units),
        *,
        network: Callable[..., torch.nn.Module] | Method | None = None,
        dense: int = _DEFAULT.dense,
        merge: str = _DEFAULT.merge,
        dropout: float = _DEFAULT.dropout,
        standardise: bool = _DEFAULT.standardise,
        optimizer: str | Callable[..., Any] | Method = "adam",
        lr: float = _DEFAULT.lr,
        dbs: Mapping[str, Any] | None = None,
        loss: str | Callable[..., Any] | Method = _DEFAULT.loss,
        focal_gamma: float = _DEFAULT.focal_gamma,
        focal_alpha: float = _DEFAULT.focal_alpha,
        class_weight: str | dict[Any, float] | None = None,
        batch_size: int = _DEFAULT.batch_size,
        max_epochs: int = _DEFAULT.max_epochs,
        patience: int | None = _DEFAULT.patience,
        monitor: str = _DEFAULT.monitor,
        validation_size: float = _VALIDATION_SIZE,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.units = units
        self.network = network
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
        self.monitor = monitor
        self.validation_size = validation_size
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, validation: tuple[Any, Any] | None = None, groups: Any = None
    ) -> Self:
        """Early stopping watches `validation`, or else rows set aside with their `groups` whole."""
        self.fit_together([self], X, y, validation, groups)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, a column for each of `classes_`."""
        check_is_fitted(self)
        X = self._scaled(self._validate(X, reset=False))
        if self.own_network:
            network: Network = OwnNetwork(self.module_, len(self.classes_))
            x = torch.tensor(X)
        else:  # In float64, so that a row's result does not depend on the rows beside it.
            x, weights = (torch.tensor(v, dtype=torch.float64) for v in (X, self.weights_[None]))
            network = training.network_type(X)(self._architecture(X), weights)
        with training.one_thread():
            return training.logits_of(network, x)[0].double().softmax(-1).numpy()

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def focal_loss(self, p: np.ndarray, y: np.ndarray) -> float:
        """The mean focal loss of these probabilities, whichever loss it was trained with."""
        loss = FocalLoss(self.focal_gamma, self.focal_alpha)
        return loss(torch.tensor(p.clip(1e-15)).log(), torch.tensor(y).long()).item()

    @property
    def own_network(self) -> Method | None:
        """The record of the user's network, if there is one."""
        if isinstance(self.network, Method):
            return self.network if self.network.builder else None
        is_class = not isinstance(self.network, torch.nn.Module)
        require("network", self.network, is_class, "a class, not an instance")
        return self.network and Method(builder=self.network)

    def trains_in_step(self) -> bool:
        """Whether `fit_together` pays: on a GPU, with the built-in network and optimisers."""
        on_gpu = training.resolve_device(self.device).type == "cuda"
        return on_gpu and not self.own_network and self._recipe().optimizer.can("in_step")

    @staticmethod
    def fit_together(
        models: Sequence["BiLSTMClassifier"],
        X: Any,
        y: Any,
        validation: tuple[Any, Any] | None = None,
        groups: Any = None,
    ) -> None:
        """Fit classifiers as one batched model, which suits a GPU.

        They may differ in `random_state`, `optimizer`, `lr`, `dropout` and `dbs` alone.
        """
        first = models[0]
        for model in models:  # The network and the loss may be objects, and are checked as built.
            BiLSTM.of_arguments(vars(model) | {"network": "", "loss": ""}, "BiLSTMClassifier")
        y = validate_data(first, y=y)
        check_classification_targets(y)
        classes, y = np.unique(y, return_inverse=True)
        for model in models:
            rows, model.classes_ = model._validate(X, reset=True), classes
        if len(rows) != len(y):
            raise ValueError(f"X has {len(rows)} samples but y has {len(y)}")
        recipes, loss = [model._recipe() for model in models], first._loss(y)
        if len(models) > 1 and (
            first.own_network or not all(r.optimizer.can("in_step") for r in recipes)
        ):
            raise ValueError("only the built-in network and optimisers train in step")
        if validation is not None:
            if not np.isin(validation[1], classes).all():
                raise ValueError("the validation rows have a class that the training rows lack")
            validation = (
                first._validate(validation[0], False),
                np.searchsorted(classes, validation[1]),
            )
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
        scaled = validation and (first._scaled(validation[0]), validation[1])
        results = first._train(recipes, loss, (first._scaled(rows), y), scaled)
        for model, result in zip(models, results):
            model.weights_, model.best_epoch_ = result.weights, result.best_epoch
            model.train_loss_, model.validation_loss_ = result.train_loss, result.validation_loss
            model.difficulty_ = np.concatenate(result.difficulty)
            model.batch_counts_ = np.concatenate(result.batch_counts)
            model.tuned_ = {"max_epochs": result.best_epoch, "patience": None}

    def _train(
        self,
        recipes: list[training.Recipe],
        loss: training.Loss,
        rows: Rows,
        validation: Rows | None,
    ) -> list[training.Trained]:
        def show(epoch: int) -> None:
            if self.verbose:
                progress.say(
                    f"Epoch {epoch} of at most {self.max_epochs}, on {len(rows[1]):,} rows"
                )

        shape, own = self._architecture(rows[0]), None
        shares = np.bincount(rows[1], minlength=shape.n_classes) * self._class_weights(rows[1])
        # A user's network or optimiser draws from torch's own generator.
        with torch.random.fork_rng(devices=[]), training.one_thread():
            torch.manual_seed(recipes[0].seed)
            if record := self.own_network:
                self.module_ = record.build(shape.n_inputs, shape.n_classes)
                on_device = self.module_.to(training.resolve_device(self.device))
                own = OwnNetwork(on_device, shape.n_classes)
            results = training.train(
                shape,
                recipes,
                loss,
                rows,
                validation,
                batch_size=self.batch_size,
                max_epochs=self.max_epochs,
                patience=self.patience,
                monitor=self.monitor,
                shares=shares if self.monitor == "auto" else np.ones_like(shares),
                device=self.device,
                own=own,
                on_epoch=show,
            )
        if own:
            self.module_.load_state_dict(results[0].weights)
            self.module_.cpu().eval()
        return results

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
        optimizer = self.optimizer
        if isinstance(optimizer, str):
            optimizer = choose(optimizer, built_in("optimizer"), "optimizer")
        elif not isinstance(optimizer, Method):
            is_class = callable(optimizer)
            require("optimizer", optimizer, is_class, "a name or a class, not an instance")
            optimizer = Method(builder=optimizer, params=getattr(optimizer, "keywords", {}))
        if optimizer.name == "dbs_adam":
            optimizer = optimizer.with_params(self.dbs or {})
        seed = int(check_random_state(self.random_state).randint(2**31))
        return training.Recipe(optimizer, seed, self.lr, self.dropout)

    def _loss(self, y: np.ndarray) -> training.Loss:
        loss, weights = self._loss_record(), self._class_weights(y)
        if not isinstance(loss, Method):
            return AutogradLoss(loss, weights)
        if not loss.can("in_step"):
            return AutogradLoss(build_loss(loss), weights)
        focal = loss.build(gamma=self.focal_gamma, alpha=self.focal_alpha)
        if self.class_weight or loss.can("weights_classes"):
            return FocalLoss(focal.gamma, (focal.alpha.numpy() * weights).tolist())
        return focal

    def _loss_record(self) -> Method | Callable[..., Any]:
        """Or the loss itself, if it was given ready built."""
        if isinstance(self.loss, str):
            return choose(self.loss, built_in("loss"), "loss")
        return Method(builder=self.loss) if isinstance(self.loss, type) else self.loss

    def _class_weights(self, y: np.ndarray) -> np.ndarray:
        loss = self._loss_record()
        weighted = isinstance(loss, Method) and loss.can("weights_classes")
        asked = self.class_weight or ("balanced" if weighted else None)
        return compute_class_weight(asked, classes=self.classes_, y=self.classes_[y])
