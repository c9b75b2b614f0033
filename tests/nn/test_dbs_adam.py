import copy

import numpy as np
import pytest
import torch
from pytorch_optimizer import AdaBound as TheirAdaBound

from crashsev import DBSAdam
from crashsev.nn.adabound import AdaBound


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
    with pytest.raises(ValueError, match=f"{name} must be .* got {value!r}"):
        DBSAdam(network().parameters(), **bad)


def test_it_asks_for_the_loss():
    with pytest.raises(ValueError, match=r"step\(loss=loss\)"):
        DBSAdam(network().parameters()).step()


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
