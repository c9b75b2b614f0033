"""Whether intervals hold the effects that were planted in simulated crashes."""

import numpy as np

from crashsev.data import simulated
from crashsev.data.dataset import Dataset
from crashsev.effects.odds_ratios import effects


def covered_effects(data: Dataset) -> dict[str, bool]:
    """For each planted effect, whether the ordered logit's 95% interval holds it."""
    found = effects(data)["odds_ratios"]
    planted = {("speed_limit", "per 10 more"): 10 * simulated.EFFECT_PER_MPH}
    for field, levels in simulated.CIRCUMSTANCES.items():
        planted |= {(field, level): effect for level, (_, effect) in levels.items()}
    return {
        f"{term.field}: {term.level}": term.low
        <= np.exp(planted[term.field, term.level])
        <= term.high
        for term in found.itertuples()
        if (term.field, term.level) in planted
    }
