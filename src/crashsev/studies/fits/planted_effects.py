"""Whether the report's largest findings are true to size, on crashes with planted effects."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from crashsev.data.dataset import Dataset
from crashsev.effects.conditions import conditions, ranked
from crashsev.effects.terms import CaseControl, choose
from crashsev.io.columns import Categories
from crashsev.schema.declaration import Declaration
from crashsev.schema.meanings import Meaning

TOP = 5
_FIELDS = (
    *(Meaning.ROAD_CLASS, Meaning.ROAD_LAYOUT, Meaning.JUNCTION, Meaning.LIGHT, Meaning.SURFACE),
    *(Meaning.ROAD_USER, Meaning.AGE, Meaning.SEX, Meaning.SPEED_LIMIT, Meaning.ROAD_MEASURE),
)
_SHARED = 0.5  # How much one hidden trait, such as being in the country, sways every field.
# Ways to draw a field's log odds ratios.
EFFECTS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "all small": lambda rng, n: rng.normal(0, 0.3, n),
    "a few large": lambda rng, n: (rng.random(n) < 0.15) * rng.uniform(0.5, 1, n),
    "a third, of one size": lambda rng, n: (rng.random(n) < 1 / 3) * rng.choice([-0.5, 0.5], n),
    "long-tailed": lambda rng, n: rng.laplace(0, 0.25, n),
}


def top_findings(effects: str, seed: int) -> list[dict[str, float]]:
    """For each of the largest findings, its change in risk as reported, unshrunk and in truth."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1500, 3001))
    trait, inputs, planted = rng.normal(size=n), {}, {}
    for name in _FIELDS:
        k = int(rng.integers(2, 7))
        utility = -0.5 * np.arange(k) + _SHARED * np.outer(trait, rng.normal(size=k))
        codes = (utility + rng.gumbel(size=(n, k))).argmax(1)
        inputs[str(name)] = Categories(codes, tuple(f"Level {code}" for code in range(k)))
        planted[str(name)] = np.append(0, EFFECTS[effects](rng, k - 1))
    log_odds = sum(planted[name][values.codes] for name, values in inputs.items())
    log_odds = log_odds - np.mean(log_odds) - 1.8
    declared: dict[str, object] = {"target": "y", "order": ["Slight", "KSI"], "ksi": "KSI"}
    declared |= {"inputs": dict.fromkeys(inputs, "category"), "meanings": {n: n for n in inputs}}
    d, y = Declaration.parse(declared, "planted"), (rng.random(n) < expit(log_odds)).astype(int)
    rows = Dataset(dict(inputs), y, np.arange(n), d.classes, d, np.arange(n))
    chosen, sample, found = choose(rows), CaseControl.of(rows), []
    for row in ranked(conditions(chosen, rows, sample, sample.fit(chosen.terms, rows)))[
        :TOP
    ].itertuples():
        values, own = inputs[row.field], planted[row.field]
        level, reference = (
            expit(log_odds - own[values.codes] + own[values.labels.index(label)]).mean()
            for label in (row.level, row.reference)
        )
        odds = row.baseline_risk / (1 - row.baseline_risk) * row.unshrunk_odds_ratio
        sizes = {"reported": row.effect, "true": level - reference}
        sizes["unshrunk"] = odds / (1 + odds) - row.baseline_risk
        found.append({name: size * np.sign(row.effect) for name, size in sizes.items()})
        found[-1]["covered"] = row.effect_low <= level - reference <= row.effect_high
    return found
