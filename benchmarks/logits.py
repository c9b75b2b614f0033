"""The random-parameters logit beside xlogit, at linked York's size, and at ten times a size."""

import numpy as np
import pandas as pd

import crashsev
from common import main, seconds

CLASSES = ["Slight", "Serious", "Fatal"]
TERMS = [f"x{n}" for n in range(21)]
DRAWS = 1000


def crashes(kind, n_random, rows):
    """Six numbers and 15 flags. The first `n_random` are random, in turn among the outcomes."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(rows, 6)), rng.random((rows, 15)) < 0.3])
    outcomes = 2 if kind == "multinomial" else 1
    utility = X @ rng.normal(0, 0.5, (len(TERMS), outcomes)) - 1.5
    random = [(term % outcomes, term) for term in range(n_random)]
    for outcome, term in random:
        utility[:, outcome] += 0.8 * rng.normal(size=rows) * X[:, term]
    if kind == "ordered":
        y = np.digitize(utility[:, 0] + rng.logistic(size=rows), [0, 2.5])
    else:
        y = (np.pad(utility, [(0, 0), (1, 0)]) + rng.gumbel(size=(rows, outcomes + 1))).argmax(1)
    return X, y, random


def ours(kind, X, y, random, with_tables):
    frame = pd.DataFrame(X, columns=TERMS).assign(severity=np.array(CLASSES)[y])
    named = [f"{CLASSES[a + 1]}: " * (kind == "multinomial") + TERMS[term] for a, term in random]
    result = crashsev.logit(frame, f"severity ~ {' + '.join(TERMS)}", kind=kind, random=named)
    assert result.bse.notna().all()
    if with_tables:
        result.summary(), result.marginal_effects()
    return result.llf


def xlogit_fit(X, y, random, draws=DRAWS):
    """With a column for each term in each outcome but the first, and an intercept last."""
    from xlogit import MixedLogit

    n, k, X = len(y), y.max() + 1, np.column_stack([X, np.ones(len(y))])
    wide = np.einsum("nj,ab->nabj", X, np.eye(k)[:, 1:]).reshape(n * k, -1)
    names = [f"{a}:{term}" for a in range(k - 1) for term in range(X.shape[1])]
    model, alternatives = MixedLogit(), np.tile(np.arange(k), n)
    chosen, normal = alternatives == y.repeat(k), {f"{a}:{term}": "n" for a, term in random}
    ids = np.arange(n).repeat(k)
    model.fit(wide, chosen, names, alternatives, ids, normal, n_draws=draws, verbose=0)
    return model


def fit(side, kind, n_random, rows=5709):
    """Estimates and errors, or for the side `tables`, the tests and marginal effects too."""
    X, y, random = crashes(kind, int(n_random), int(rows))
    found = []
    if side == "peer":
        xlogit_fit(X[:300, :2], y[:300], random[:1], draws=10)  # Neither side's imports are timed.
        taken = seconds(lambda: found.append(xlogit_fit(X, y, random).loglikelihood))
    else:
        ours(kind, X[:3000], y[:3000], [], with_tables=False)
        taken = seconds(lambda: found.append(ours(kind, X, y, random, side == "tables")), 3)
    return {"seconds": taken, "note": f"log-likelihood {found[0]:.2f}"}


if __name__ == "__main__":
    main(globals())
