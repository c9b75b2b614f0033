import copy
import inspect
import re

import numpy as np
import pytest
import torch
from pytorch_optimizer import AdaBound as TheirAdaBound
from torch.distributed.checkpoint.state_dict import (
    get_optimizer_state_dict,
    set_optimizer_state_dict,
)

from crashsev import DBSAdam
from crashsev.nn.optimizers import AdaBound


def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Linear(4, 5), torch.nn.Tanh(), torch.nn.Linear(5, 1)
    ).double()


def backward(net, step):
    x = torch.randn(8, 4, generator=torch.Generator().manual_seed(step), dtype=torch.float64)
    net.zero_grad()
    loss = (net(x) - x[:, :1] * (1 + step % 5)).square().mean()
    loss.backward()
    return loss


def train(net, optimizer, steps):
    for step in steps:
        optimizer.step(lambda step=step: backward(net, step))
    return torch.nn.utils.parameters_to_vector(net.parameters())


@pytest.mark.parametrize("form", ["equations", "algorithm"])
def test_each_step_equals_an_independent_numpy_calculation(form):
    lr, alpha, beta, k, eps = 0.01, 0.3, 0.8, 2.0, 1e-7
    net = network()
    optimizer = DBSAdam(net.parameters(), lr, alpha, beta, 0.2, 0.9, z_max=k, form=form)
    weights = [p.detach().numpy().copy() for p in net.parameters()]
    m, v = [0 * w for w in weights], [0 * w for w in weights]
    mu, sigma, seen = None, 0, set()
    for t in range(1, 41):
        loss = backward(net, t)
        grads = [p.grad.numpy().copy() for p in net.parameters()]
        norms = np.array([np.sqrt((g**2).sum()) for g in grads])
        x = np.array(
            [np.sqrt((norms**2).sum()) if form == "equations" else norms.mean(), loss.item()]
        )
        mu = x if mu is None else beta * mu + (1 - beta) * x
        sigma = beta * sigma + (1 - beta) * abs(x - mu)
        z = (x - mu) / (sigma + eps)
        z = (z.clip(-k, k) + k) / (2 * k) if form == "equations" else z
        difficulty = np.clip(alpha * z[0] + (1 - alpha) * z[1], 0.2, 0.9)
        for i, g in enumerate(grads):
            m[i], v[i] = 0.9 * m[i] + 0.1 * g, 0.999 * v[i] + 0.001 * g**2
            weights[i] -= (
                lr * difficulty * m[i] / (1 - 0.9**t) / (np.sqrt(v[i] / (1 - 0.999**t)) + eps)
            )
        optimizer.step(loss=loss)
        seen.add(round(difficulty, 6))
        assert optimizer.difficulty.item() == pytest.approx(difficulty)
        for p, w in zip(net.parameters(), weights):
            np.testing.assert_allclose(p.detach(), w, atol=1e-9)
    assert {0.2, 0.9} < seen


def test_with_both_bounds_at_one_it_is_adam_with_groups_and_a_scheduler():
    results = []
    for kind, bounds in ((DBSAdam, {"d_min": 1, "d_max": 1}), (torch.optim.Adam, {})):
        net = network()
        groups = [
            {"params": net[0].parameters(), "lr": 0.1, "weight_decay": 0.1},
            {"params": net[2].parameters()},
        ]
        optimizer = kind(groups, lr=0.01, eps=1e-7, **bounds)
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, [0.1, 0.01], total_steps=12)
        for step in range(10):
            weights = train(net, optimizer, [step])
            scheduler.step()
        results.append(weights)
    torch.testing.assert_close(*results)


def test_training_resumes_exactly_from_a_state_dict():
    net = network()
    optimizer = DBSAdam(net.parameters(), lr=0.05, alpha=0.2)
    train(net, optimizer, range(7))
    twin = copy.deepcopy(net)
    resumed = DBSAdam(twin.parameters())
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert torch.equal(train(net, optimizer, range(7, 15)), train(twin, resumed, range(7, 15)))


def test_frozen_and_oddly_laid_out_parameters_are_handled():
    frozen, weight = torch.ones(2), torch.arange(6.0).view(2, 3).requires_grad_()
    optimizer = DBSAdam([frozen, weight], lr=0.2)
    weight.grad = torch.tensor([[1.0, -1], [1, -1], [1, -1]]).T
    optimizer.step(loss=1.0)
    torch.testing.assert_close(
        weight.detach(), torch.arange(6.0).view(2, 3) + torch.tensor([[-0.1], [0.1]])
    )
    assert frozen.tolist() == [1, 1]


@pytest.mark.parametrize(
    "bad", [{"lr": -1}, {"alpha": 2}, {"beta": 1}, {"d_min": 3}, {"form": "other"}, {"eps": 0}]
)
def test_bad_arguments_are_quoted(bad):
    ((name, value),) = bad.items()
    with pytest.raises(ValueError, match=f"{name} (must be .* got|is) {value!r}"):
        DBSAdam(network().parameters(), **bad)


@pytest.mark.parametrize(
    "step",
    [
        lambda optimizer: optimizer.step(),
        lambda optimizer: optimizer.step(lambda: None),
        lambda optimizer: scaler_without_scaling().step(optimizer),
    ],
)
def test_without_a_loss_it_names_the_ways_to_give_one(step):
    net = network()
    backward(net, 0)
    with pytest.raises(ValueError, match=r"step\(loss=loss\).*scaler.step\(optimizer, loss=loss\)"):
        step(DBSAdam(net.parameters()))


def scaler_without_scaling():
    scaler = torch.amp.GradScaler("cpu", init_scale=1)
    scaler.scale(torch.ones(()))
    return scaler


def test_a_closure_may_skip_its_batch_or_leave_the_loss_to_the_caller():
    net, twin = network(), network()
    optimizer = DBSAdam(net.parameters())
    assert optimizer.step(lambda: None) is None
    optimizer.step(lambda: backward(net, 0) and None, loss=backward(twin, 0))
    assert torch.equal(train(net, optimizer, []), train(twin, DBSAdam(twin.parameters()), [0]))


def test_a_grad_scaler_changes_nothing():
    net, twin, scaler = network().float(), network().float(), torch.amp.GradScaler("cpu")
    scaled, plain = DBSAdam(net.parameters(), 0.01), DBSAdam(twin.parameters(), 0.01)
    for x in torch.randn(6, 8, 4):
        scaled.zero_grad(), plain.zero_grad()
        scaler.scale(loss := net(x).square().mean()).backward()
        scaler.step(scaled, loss=loss)
        scaler.update()
        (loss := twin(x).square().mean()).backward()
        plain.step(loss=loss)
    torch.testing.assert_close(list(net.parameters()), list(twin.parameters()))


@pytest.mark.parametrize("at", [0, 3])
@pytest.mark.parametrize("bad", [float("inf"), float("nan")])
def test_one_loss_that_is_not_finite_counts_as_average_and_is_forgotten(bad, at):
    net = network()
    optimizer = DBSAdam(net.parameters(), alpha=0)
    losses, found = [1.0, 2.0, 1.5, 4.0, 0.5], []
    for loss in [*losses[:at], bad, *losses[at:]]:
        backward(net, 0)
        optimizer.step(loss=loss)
        found.append(optimizer.difficulty.item())
    unspoilt, expected = DBSAdam(net.parameters(), alpha=0), []
    for loss in losses:
        unspoilt.step(loss=loss)
        expected.append(unspoilt.difficulty.item())
    assert found == [*expected[:at], 0.5, *expected[at:]]
    assert all(p.isfinite().all() for p in net.parameters())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_get_the_difficulties_of_full_precision(dtype):
    found = []
    for kind in (dtype, torch.float32):
        weight = torch.ones(900, dtype=kind, requires_grad=True)
        optimizer = DBSAdam([weight], lr=0.01)
        for size in (10, 12, 8, 4000 / 32):  # Norms of 300 and up.
            resumed = DBSAdam([weight])
            resumed.load_state_dict(optimizer.state_dict())
            optimizer, weight.grad = resumed, torch.full_like(weight, size)
            optimizer.step(loss=70_000.0 + size)
        assert weight.isfinite().all()
        found.append(optimizer.difficulty.item())
    assert found[0] == pytest.approx(found[1], abs=1e-5)


@pytest.mark.parametrize("steps", [0, 4])
def test_torch_s_checkpoint_tools_save_and_restore_it(steps):
    net = network()
    net[0].weight.requires_grad_(False)
    optimizer = DBSAdam(net.parameters(), lr=0.05)
    train(net, optimizer, range(steps))
    saved, twin = copy.deepcopy(get_optimizer_state_dict(net, optimizer)), copy.deepcopy(net)
    resumed = DBSAdam(twin.parameters())
    twin.zero_grad()
    set_optimizer_state_dict(twin, resumed, saved)
    assert torch.equal(train(net, optimizer, range(5, 9)), train(twin, resumed, range(5, 9)))
    assert optimizer.difficulty != 0.5


def test_it_carries_on_from_adam_s_state():
    net = network()
    train(net, adam := torch.optim.Adam(net.parameters()), range(3))
    optimizer = DBSAdam(net.parameters())
    optimizer.load_state_dict(adam.state_dict())
    train(net, optimizer, [3])
    assert optimizer.state[net[0].weight]["step"] == 4


def test_it_calls_nothing_private_in_torch():
    assert not re.findall(r"torch\.(?:\w+\.)*_\w+", inspect.getsource(inspect.getmodule(DBSAdam)))


def test_adabound_equals_an_independent_implementation():
    results = []
    for kind in (AdaBound, TheirAdaBound):
        net = network()
        optimizer = kind(net.parameters(), lr=0.01, gamma=0.05)
        for step in range(60):
            backward(net, step)
            optimizer.step()
        results.append(torch.nn.utils.parameters_to_vector(net.parameters()))
    torch.testing.assert_close(*results)
