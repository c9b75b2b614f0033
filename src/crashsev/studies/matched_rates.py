"""Comparing optimisers, each form of DBS-Adam beside Adam at its mean rate."""

from collections.abc import Iterable, Mapping

from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.variant import Variant

MATCHED = "adam_matched_to_"

# A setting, an optimiser and a seed.
Case = tuple[str, str, int]


def matched_controls(
    cases: Mapping[Case, Variant], outcomes: Mapping[Case, Outcome]
) -> dict[Case, Variant]:
    """For each fit with DBS-Adam, the same one with Adam at that fit's mean rate."""
    controls = {}
    for (setting, name, seed), variant in cases.items():
        if uses_dbs_adam(variant):
            rate = variant.bilstm.lr * mean_difficulty(outcomes[setting, name, seed])
            label = f"Adam at the mean rate of {variant.label or 'DBS-Adam'}"
            control = variant.changed({"optimizer": "adam", "bilstm": {"lr": rate}, "label": label})
            controls[setting, MATCHED + name, seed] = control
    return controls


def uses_dbs_adam(variant: Variant) -> bool:
    custom = variant.custom.get(variant.optimizer)
    return (custom.base if custom else variant.optimizer) == "dbs_adam"


def mean_difficulty(outcome: Outcome) -> float:
    assert outcome.difficulty is not None
    return round(float(outcome.difficulty.mean()), 3)


def pairs(cases: Iterable[Case]) -> list[tuple[str, str, str]]:
    """In each setting: `dbs_adam` against the others, and each form of it against its control."""
    names = dict.fromkeys(case[:2] for case in cases)
    found = []
    for setting, name in names:
        if name.startswith(MATCHED):
            found.append((setting, name.removeprefix(MATCHED), name))
        elif (setting, MATCHED + name) not in names and name != "dbs_adam":
            found.append((setting, "dbs_adam", name))
    return found
