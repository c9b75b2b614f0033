"""The training loop. It trains several networks on the same rows in step; one is the usual case."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor

from crashsev.io.columns import Rows
from crashsev.nn.architecture import Architecture, Network
from crashsev.nn.dbs_adam import DBSAdam
from crashsev.nn.losses import AutogradLoss, FocalLoss
from crashsev.nn.own_network import OwnNetwork
from crashsev.nn.recurrent import Recurrent
from crashsev.nn.replay import replayed
from crashsev.nn.single_step import SingleStep
from crashsev.settings.methods import Method
from crashsev.support.parallel import one_blas_thread

Loss = FocalLoss | AutogradLoss

_DISTINCT_MASKS = 2**17
_SCORING_ROWS = 1024


@dataclass(frozen=True)
class Recipe:
    """What may differ between networks that are trained in step."""

    optimizer: Method
    seed: int
    lr: float
    dropout: float


@dataclass
class Trained:
    """One network's best weights, a loss per epoch, and a difficulty and class counts per batch."""

    weights: Any = None
    best_epoch: int = 0
    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    difficulty: list[np.ndarray] = field(default_factory=list)
    batch_counts: list[np.ndarray] = field(default_factory=list)


def network_type(x: np.ndarray) -> type[SingleStep] | type[Recurrent]:
    return SingleStep if x.ndim == 2 else Recurrent


def resolve_device(name: str) -> torch.device:
    automatic = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(automatic if name == "auto" else name)


@contextmanager
def one_thread() -> Iterator[None]:
    """A second thread gains these small products little, and would change their rounding."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        # An overflow shows in the loss, and training then stops with a message.
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            yield
    finally:
        torch.set_num_threads(before)


def logits_of(network: Network, x: Tensor) -> Tensor:
    """Every member's logits for the same rows, without dropout."""
    pieces = (piece.expand(network.n_members, *piece.shape) for piece in x.split(_SCORING_ROWS))
    return torch.cat([network.forward(piece) for piece in pieces], 1)


@one_thread()
def train(
    architecture: Architecture,
    recipes: Sequence[Recipe],
    loss: Loss,
    rows: Rows,
    validation: Rows | None = None,
    *,
    batch_size: int,
    max_epochs: int,
    patience: int | None,
    monitor: str,
    shares: np.ndarray,
    device: str,
    own: OwnNetwork | None = None,
    on_epoch: Callable[[int], object] = lambda epoch: None,
) -> list[Trained]:
    """Train a network per recipe. Each one's result depends on its own recipe alone.

    With `validation` and `patience`, a network keeps the weights of its best epoch, and stops when
    that is `patience` epochs old. The best has the highest macro-F1, if that is the `monitor`, and
    then the lowest loss, in which each class counts by its `shares`.

    A user's `own` network takes the place of the `architecture`, with one recipe.
    """
    # Whatever needs autograd turns it back on for itself, which inference mode would not allow.
    quickest = own is None and _all_written_out(recipes, loss, rows)
    without_autograd = torch.inference_mode if quickest else torch.no_grad
    with without_autograd():
        on = resolve_device(device)
        trainer = _Trainer(architecture, recipes, loss, rows, batch_size, on, own)
        if quickest and on.type == "cuda":
            trainer.step = replayed(trainer.step)
    records = [(-np.inf, -np.inf)] * len(recipes)
    results = [Trained() for _ in recipes]
    training = dict(enumerate(results))
    for epoch in range(1, max_epochs + 1):
        with without_autograd():
            losses, difficulty, counts = trainer.run_epoch()
            scores = trainer.validate(validation, shares) if validation else None
        for member, result in list(training.items()):
            if not np.isfinite(losses[member]):
                raise FloatingPointError(f"training diverged in epoch {epoch}: lower the lr")
            improved = True
            if scores is not None:
                macro_f1, validation_loss = scores[member]
                merit = macro_f1 if monitor == "macro_f1" else 0.0, -validation_loss
                improved = merit > records[member]
                records[member] = max(merit, records[member])
                result.validation_loss.append(validation_loss)
            result.train_loss.append(losses[member])
            result.difficulty.append(difficulty[member])
            result.batch_counts.append(counts[member])
            if improved or patience is None:
                result.weights = trainer.network.weights(member)
                result.best_epoch = epoch
            elif epoch - result.best_epoch >= patience:
                del training[member]
        on_epoch(epoch)
        if not training:
            break
    return results


def _all_written_out(recipes: Sequence[Recipe], loss: Loss, rows: Rows) -> bool:
    """Whether a step needs no autograd and never waits for the device."""
    ours = isinstance(loss, FocalLoss) and all(r.optimizer.can("in_step") for r in recipes)
    return ours and network_type(rows[0]) is SingleStep


class _Trainer:
    """The networks, their optimisers and their rows, all on one device."""

    def __init__(
        self,
        architecture: Architecture,
        recipes: Sequence[Recipe],
        loss: Loss,
        rows: Rows,
        batch_size: int,
        device: torch.device,
        own: OwnNetwork | None,
    ) -> None:
        self.architecture, self.batch_size = architecture, min(batch_size, len(rows[1]))
        self.loss, self.device, self.recipes = loss.to(device), device, recipes
        self.x, self.y = self._tensors(rows)
        # Drawn on the CPU, so that every device sees the same weights, batches and masks.
        self.generators = [torch.Generator().manual_seed(recipe.seed) for recipe in recipes]
        kind = network_type(rows[0])
        flat = torch.stack([kind.initial(architecture, source) for source in self.generators])
        self.network: Network = own or kind(architecture, flat.to(device))
        self.optimizers = [self._optimizer(member) for member in range(len(recipes))]
        self.step_arguments = [inspect.signature(one.step).parameters for one in self.optimizers]
        # Batch normalisation cannot train on a last batch of one row, so that row sits out.
        self.rows_per_epoch = len(self.y) - bool(own and len(self.y) % self.batch_size == 1)
        # Drawing a fresh mask costs a fifth of a step, so a batch's mask is a window at a random
        # place in one long draw.
        self.widths = architecture.hidden_widths
        window = self.batch_size * sum(self.widths)
        self.draw_length = _DISTINCT_MASKS + window
        draws = [
            (torch.rand(self.draw_length, generator=source) >= recipe.dropout)
            / (1 - recipe.dropout)
            for recipe, source in zip(recipes, self.generators)
        ]
        self.masks = torch.cat(draws).to(device).unfold(0, window, 1)
        self.one = torch.ones((), device=device)
        self.step: Callable[..., Tensor] = self._step

    def run_epoch(self) -> tuple[list[float], np.ndarray, np.ndarray]:
        """Per member: the mean loss, and each batch's difficulty and rows per class."""
        n, members = self.rows_per_epoch, len(self.generators)
        batch_of_row = torch.arange(n, device=self.device) // self.batch_size
        steps = -(-n // self.batch_size)
        order = torch.stack([torch.randperm(len(self.y), generator=g)[:n] for g in self.generators])
        places = [torch.randint(_DISTINCT_MASKS, (steps,), generator=g) for g in self.generators]
        windows = torch.stack(places, 1) + torch.arange(members) * self.draw_length
        order, windows = order.to(self.device), windows.to(self.device)
        batches = zip(order.split(self.batch_size, 1), windows)
        trace = torch.stack([self.step(rows, window) for rows, window in batches]).cpu().numpy()
        cells = batch_of_row * self.architecture.n_classes + self.y[order].squeeze(-1)
        size = steps * self.architecture.n_classes
        counts = torch.stack([row.bincount(minlength=size) for row in cells]).view(
            members, steps, -1
        )
        return trace[:, :members].mean(0).tolist(), trace[:, members:].T, counts.cpu().numpy()

    def validate(self, rows: Rows, shares: np.ndarray) -> list[tuple[float, float]]:
        """Per member: the macro-F1, and the loss."""
        x, y = self._tensors(rows)
        logits, y = logits_of(self.network, x), y.squeeze(-1)
        called = logits.argmax(-1).cpu().numpy()
        scores = [float(f1_score(rows[1], one, average="macro")) for one in called]
        losses = self.loss.by_class(logits, y, logits.new_tensor(shares / shares.max()))
        return list(zip(scores, losses.tolist()))

    def _optimizer(self, member: int) -> Any:
        """One flat tensor is quickest, unless the optimiser may treat each tensor as a whole."""
        method = self.recipes[member].optimizer
        split = not method.can("in_step") or method.params.get("form") == "algorithm"
        return method.build(self.network.parameters(member, split), lr=self.recipes[member].lr)

    def _step(self, rows: Tensor, window: Tensor) -> Tensor:
        """Train on one batch per member. Returns the members' losses, then their difficulties."""
        members, size = rows.shape
        masks = self.masks.index_select(0, window).view(members, self.batch_size, -1)[:, :size]
        x = self.x.index_select(0, rows.flatten()).unflatten(0, rows.shape)

        def backpropagate() -> Tensor:
            logits = self.network.forward(x, masks.split_with_sizes(self.widths, -1))
            losses, gradient = self.loss.with_gradient(logits, self.y[rows])
            self.network.backward(gradient)
            return losses

        losses = backpropagate().unbind()
        for member, loss in enumerate(losses):
            self._optimise(member, loss, backpropagate)
        difficulties = (
            o.difficulty if isinstance(o, DBSAdam) else self.one for o in self.optimizers
        )
        return torch.stack([*losses, *difficulties])

    def _optimise(self, member: int, loss: Tensor, backpropagate: Callable[[], Tensor]) -> None:
        """Its `step` gets the batch's `loss` if it takes that, and a closure if it takes one."""
        optimizer, takes = self.optimizers[member], self.step_arguments[member]
        given: dict[str, Any] = {"loss": loss} if "loss" in takes else {}
        if self.recipes[member].optimizer.can("in_step"):
            optimizer.step(**given)
            return
        answered = [loss]  # The closure's first call. L-BFGS and its like make more.

        @torch.no_grad()
        def closure() -> Tensor:
            if answered:
                return answered.pop()
            self.network.attach_gradients()
            return backpropagate()[0]

        if "closure" in takes:
            optimizer.step(closure=closure, **given)
        elif given or not takes:
            optimizer.step(**given)
        else:
            optimizer.step(closure)
        self.network.attach_gradients()

    def _tensors(self, rows: Rows) -> tuple[Tensor, Tensor]:
        x, y = rows
        return (
            torch.tensor(x, dtype=torch.float32, device=self.device),
            torch.tensor(y, dtype=torch.int64, device=self.device).unsqueeze(-1),
        )
