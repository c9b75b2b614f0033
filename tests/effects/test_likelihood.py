"""The engine, against brute-force integration and numerical derivatives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from crashsev.effects.likelihood import Design, evaluate, probabilities, shares
from crashsev.effects.random_terms import RandomTerms

KINDS = {"binary": 2, "ordered": 4, "multinomial": 3}


def drawn(kind, correlated, with_crash, seed, n=12):
    """Two random terms, the second with heterogeneity in its variance."""
    rng, k = np.random.default_rng(seed), KINDS[kind]
    X, outcomes = rng.normal(size=(n, 2)), (0, int(kind == "multinomial"))
    random = RandomTerms(X, outcomes, rng.uniform(-1, 1, (n, 1)), (1,), correlated)
    crash = np.repeat(np.arange(n), np.arange(n) // 2 + 1)[:n]
    weight, Z = rng.uniform(0.5, 2, n)[crash], np.ones((n, 1)) if kind == "ordered" else None
    design = Design(X, rng.integers(k, size=n), k, weight, Z, random, crash if with_crash else None)
    params = rng.uniform(-0.9, 0.9, design.n_params)
    if kind == "ordered":
        params[2:5] = -1, 0.5, 2
    return design, params


def by_brute_force(design, params):
    """On an even grid over each normal term itself: both coefficients, and the intercept."""
    z = np.linspace(-7, 7, 43)
    w = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    own, e = params[design.of_random], np.stack(np.meshgrid(z, z, indexing="ij"), -1)
    factor = np.array([[own[0], 0], [own[1] * design.random.correlated, own[-2]]])
    shift = (params[-1] if design.crash is not None else 0) * z[:, None, None]
    given_intercept = []
    for x, y, shifter in zip(design.X, design.y, design.random.w[:, 0]):
        noise = e @ factor.T * x * [1, np.exp(own[-1] * shifter)]
        if design.Z is not None:
            score = x @ params[:2] + noise.sum(-1) + shift
            cuts = [-np.inf, *params[2:5], np.inf]
            p = expit(cuts[y + 1] - score) - expit(cuts[y] - score)
        else:
            noise = noise @ np.eye(design.n_utilities)[list(design.random.outcome)]
            utility = params[: design.n_fixed].reshape(-1, 2) @ x + noise + shift[..., None]
            p = softmax(np.insert(utility, 0, 0, axis=-1), axis=-1)[..., y]
        given_intercept.append(p @ w @ w)
    crash, p = (
        np.arange(len(design)) if design.crash is None else design.crash,
        np.array(given_intercept),
    )
    each = [design.weight[crash == c][0] * np.log(p[crash == c].prod(0) @ w) for c in set(crash)]
    return sum(each), p @ w


cases = given(st.sampled_from(list(KINDS)), st.booleans(), st.booleans(), st.integers(0, 999))


@settings(max_examples=20)
@cases
def test_the_likelihood_is_the_integral(kind, correlated, with_crash, seed):
    design, params = drawn(kind, correlated, with_crash, seed)
    whole, by_row = by_brute_force(design, params)
    assert evaluate(params, design).value == pytest.approx(whole, abs=1e-4)
    assert evaluate(params, design, 4).value == pytest.approx(whole, abs=1e-6)
    found = probabilities(params, design)[np.arange(len(design)), design.y]
    np.testing.assert_allclose(found, by_row, atol=1e-6)


@settings(max_examples=15)
@cases
def test_the_analytic_derivatives_are_the_numerical_ones(kind, correlated, with_crash, seed):
    design, params = drawn(kind, correlated, with_crash, seed)
    found, steps = evaluate(params, design, 4), 1e-4 * np.eye(len(params))
    ups, downs = ([evaluate(params + way * step, design, 4) for step in steps] for way in (1, -1))
    for slopes, of in ((found.gradient, "value"), (found.hessian, "gradient")):
        numerical = [(getattr(a, of) - getattr(b, of)) / 2e-4 for a, b in zip(ups, downs)]
        np.testing.assert_allclose(slopes, numerical, atol=1e-4)
    numerical = [
        shares(params + step, design)[0] - shares(params - step, design)[0] for step in steps
    ]
    np.testing.assert_allclose(shares(params, design)[1].T, np.array(numerical) / 2e-4, atol=1e-4)
