from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

from crashsev import FocalLoss
from crashsev.nn import training
from crashsev.nn.architecture import Architecture
from crashsev.nn.recurrent import Layers
from crashsev.nn.single_step import SingleStep, product
from crashsev.nn.training import Recipe
from crashsev.settings.methods import built_in

OPTIMIZERS = built_in("optimizer")


def live_part(stock, of):
    """The stock network's weights or gradients that one step uses, in the fast path's order."""
    blocks = []
    for lstm in stock.lstms:
        sides = ["_l0", "_l0_reverse"][: 1 + lstm.bidirectional]
        both = [
            torch.column_stack(
                [of(getattr(lstm, name + side)) for name in ("weight_ih", "bias_ih")]
            )
            for side in sides
        ]
        blocks.append(torch.cat([matrix.chunk(4)[gate] for gate in (0, 3, 2) for matrix in both]))
    blocks += [torch.column_stack([of(linear.weight), of(linear.bias)]) for linear in stock.linears]
    return torch.cat([block.T.flatten() for block in blocks])


@pytest.mark.parametrize(("merge", "dense"), [("sum", 4), ("concat", 4), ("forward", 0)])
def test_the_fast_path_has_the_outputs_and_gradients_of_nn_lstm(merge, dense):
    torch.manual_seed(0)
    architecture = Architecture(7, 3, (6, 5), dense, merge)
    stock = Layers(architecture).double()
    for name, parameter in stock.named_parameters():
        if "bias_hh" in name:
            parameter.data.zero_()
    x, y, loss = torch.randn(9, 7).double(), torch.arange(9) % 3, FocalLoss(2, [1, 2, 3])
    masks = [(torch.rand(9, width) > 0.4).double() / 0.6 for width in architecture.hidden_widths]
    expected = stock(x[:, None], masks)
    loss(expected, y).backward()

    fast = SingleStep(architecture, live_part(stock, torch.Tensor.detach)[None])
    logits = fast.forward(x[None], [mask[None] for mask in masks])
    value, gradient = loss.with_gradient(logits, y.view(1, 9, 1))
    fast.backward(gradient)
    torch.testing.assert_close(logits[0], expected)
    torch.testing.assert_close(value[0], loss(expected, y))
    torch.testing.assert_close(fast.flat_gradient[0], live_part(stock, lambda p: p.grad))
    assert not stock.lstms[0].weight_hh_l0.grad.any()


def test_focal_loss_with_gamma_zero_is_cross_entropy():
    logits, y = torch.randn(20, 3, generator=torch.Generator().manual_seed(0)), torch.arange(20) % 3
    weights = torch.tensor([1.0, 2, 5])
    torch.testing.assert_close(FocalLoss(0)(logits, y), functional.cross_entropy(logits, y))
    torch.testing.assert_close(
        FocalLoss(0, weights, "sum")(logits, y),
        functional.cross_entropy(logits, y, weights, reduction="sum"),
    )


@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_the_written_out_loss_gradient_is_autograd_s_even_at_the_extremes(gamma):
    logits = torch.tensor([[[90.0, -90], [-90, 90], [0.3, 0.1]]], requires_grad=True)
    y, loss = torch.zeros(1, 3, dtype=torch.long), FocalLoss(gamma, 0.25)
    loss(logits, y).backward()
    assert logits.grad.isfinite().all()
    torch.testing.assert_close(loss.with_gradient(logits.detach(), y[..., None])[1], logits.grad)


@pytest.mark.parametrize("name", ["adam", "amsgrad", "adamw"])
def test_the_bare_kernels_step_as_torch_s_optimisers_do(name):
    ours, theirs = torch.ones(50), torch.ones(50)
    kind = torch.optim.AdamW if name == "adamw" else torch.optim.Adam
    both = (
        OPTIMIZERS[name].build([ours], lr=0.1),
        kind([theirs], 0.1, eps=1e-7, amsgrad=name == "amsgrad"),
    )
    for step in range(1, 30):
        ours.grad = theirs.grad = torch.randn(50, generator=torch.manual_seed(step)) / step**2
        for optimizer in both:
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


@pytest.fixture(scope="module")
def rows():
    X = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32)
    return X, (X[:, 0] > 0).astype(int)


train = partial(
    training.train,
    batch_size=32,
    max_epochs=30,
    patience=6,
    monitor="loss",
    shares=np.ones(2),
    device="cpu",
)
RECIPES = [
    Recipe(method, seed, 0.1 if name == "sgd" else 0.01, 0.1 * (seed % 3))
    for seed, (name, method) in enumerate(OPTIMIZERS.items())
]
RECIPES.append(Recipe(OPTIMIZERS["dbs_adam"].with_params({"form": "algorithm"}), 9, 0.01, 0.4))


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_networks_trained_in_step_equal_those_trained_alone_on_the_cpu(device, rows):
    def run(recipes, device):
        return train(
            Architecture(5, 2, (8,), 4, "sum"),
            recipes,
            FocalLoss(),
            rows,
            rows,
            max_epochs=5,
            device=device,
        )

    for recipe, together in zip(RECIPES, run(RECIPES, device)):
        (alone,) = run([recipe], "cpu")
        np.testing.assert_allclose(together.weights, alone.weights, atol=1e-3)
        assert together.train_loss[-1] < together.train_loss[0]


def test_early_stopping_keeps_the_best_epoch_s_weights(rows):
    def run(**schedule):
        opposite = rows[0], 1 - rows[1]
        recipes = [Recipe(OPTIMIZERS["adam"], 0, 0.01, 0.4)]
        return train(
            Architecture(5, 2, (8,), 4, "sum"), recipes, FocalLoss(), rows, opposite, **schedule
        )[0]

    stopped = run(patience=2, monitor="loss")
    assert (
        len(stopped.train_loss) == stopped.best_epoch + 2 == np.argmin(stopped.validation_loss) + 3
    )
    np.testing.assert_array_equal(
        stopped.weights, run(patience=None, max_epochs=stopped.best_epoch).weights
    )


@pytest.mark.parametrize(("monitor", "kept"), [("loss", 1), ("macro_f1", 4)])
def test_the_monitor_picks_the_epoch_and_the_loss_settles_ties(monitor, kept, rows, monkeypatch):
    epochs = iter([(0.1, 1.0), (0.2, 2.0), (0.3, 4.0), (0.3, 3.0), (0.3, 3.5), (0.2, 1.5)])
    monkeypatch.setattr(training._Trainer, "validate", lambda *_: [next(epochs)])
    recipes = [Recipe(OPTIMIZERS["adam"], 0, 0.001, 0.4)]
    (result,) = train(
        Architecture(5, 2, (4,), 0, "sum"),
        recipes,
        FocalLoss(),
        rows,
        rows,
        max_epochs=6,
        monitor=monitor,
    )
    assert result.best_epoch == kept


@pytest.mark.parametrize("shape", [(32, 207, 1536), (207, 32, 1536), (5, 3, 2)])
@pytest.mark.parametrize("members", [1, 2])
def test_every_way_of_multiplying_gives_the_product(shape, members):
    (rows, inner, columns), draw = shape, {"generator": torch.manual_seed(0)}
    a, b = (
        torch.randn(members, inner, rows, **draw).mT,
        torch.randn(members, inner, columns, **draw),
    )
    bias, out = torch.randn(members, 1, columns, **draw), torch.empty(members, rows, columns)
    torch.testing.assert_close(product(a, b, bias), a @ b + bias, atol=1e-3, rtol=0)
    product(a, b.mT.contiguous().mT, out=out)
    torch.testing.assert_close(out, a @ b, atol=1e-3, rtol=0)
