"""Plain names for the project's terms, and the figures at which the report's words change."""

import re
from collections.abc import Mapping, Sequence

from crashsev.schema import lexicon, scales

WEAK_AUC = 0.7  # Under this, a model that beats guessing is still called weak.
POOR_GROUP_AUC = 0.55  # Under this, it hardly tells a group's cases apart.
FEW_ROWS, FEW_KSI = 30, 20  # With fewer, a level's share or a group's scores are mostly chance.
LEAST_MISSED = 5  # A class with fewer rows may be missed altogether by chance.
HIDDEN_IN_RATES = 1.3  # An effect so many times the gap in the plain rates needs explaining.

# The models that have no record of their own.
MODELS = {
    "majority": "Always the commonest class",
    "borrowed": "Boosted trees from other areas",
    "best": "Chosen model",
}
RULES = {
    "likeliest": "The likeliest class",
    "macro_f1": "Best macro-F1",
    "balanced_accuracy": "Best balanced accuracy",
    "recall_floor": "Recall floor",
    "least_cost": "Least cost",
}
METRICS = {
    "ksi_auc": "ROC-AUC",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "ksi_recall": "KSI found",
    "false_alarm_rate": "False alarm rate",
}
# The headings of a paper's tables, where those are not the id with spaces in it.
_HEADINGS = {
    "ksi_auc": "KSI ROC-AUC",
    "ksi_average_precision": "KSI average precision",
    "ksi_recall": "KSI recall",
    "ksi_precision": "KSI precision",
    "ksi_calibration_error": "KSI calibration error",
    "macro_f1": "Macro-F1",
    "g_mean": "G-mean",
    "mcc": "MCC",
    "dataset": "Data set",
    "variant": "Model",
    "error": "Standard error",
    "mcfadden_r2": "McFadden's R-squared",
    "aic": "AIC",
    "bic": "BIC",
    "z": "z",
    "p": "p",
    "p (Holm)": "p (Holm)",
}
_SHORT_MODES = {"pedestrian": "Pedestrian", "cyclist": "Bicycle", "occupant": "Motor vehicle"}


def field(name: str) -> str:
    """`Age_band_of_driver` as `Age band of driver`."""
    spaced = re.sub(r"^([^:]+): (.+) = (.+)$", r"\1 whose \2 is \3", name.replace("_", " "))
    spaced = spaced.capitalize() if spaced.isupper() and " " in spaced else spaced
    return spaced[:1].upper() + spaced[1:]


def explained(name: str, meaning: str) -> str:
    """For the middle of a sentence, with its meaning if it does not say so: `speed limit (vma)`."""
    spelt, words = lower_first(field(name)), meaning.replace("_rural", "_or_rural").split("_")
    if meaning == "involves":
        mode = lexicon.mode(name)
        words = [*mode.split("_"), "involvement"] if mode else []
    says_so = any(word in spelt.lower() for word in words if word != "or")
    return spelt if says_so or not words else f"{' '.join(words)} ({spelt})"


def plain_label(label: object) -> str:
    """`DARK_LIGHTS_ON` as `Dark lights on`, and `ped` as `Pedestrian`. `SUV` stays as it is."""
    if len(str(label)) <= 4 and (mode := lexicon.mode(str(label))) in _SHORT_MODES:
        return _SHORT_MODES[mode]
    spaced = re.sub(r"(?<=\w)_(?=\w)", " ", str(label))
    is_shouted = spaced.isupper() and re.search(r"[^\W\d]{5}", spaced)
    return spaced.capitalize() if is_shouted else spaced


def for_whom(group: str, aspect: str) -> str:
    """A row of the trends, after the word "for"."""
    if aspect == "Age":
        return f"people aged {lower_first(group)}"
    return lower_first(group).replace("with a", "crashes with a")


def lower_first(name: str) -> str:
    """For the middle of a sentence. An abbreviation keeps its capitals."""
    return name[:1].lower() + name[1:] if name[1:] == name[1:].lower() else name


def gap(share: float) -> str:
    """0.062 as `6 percentage points`."""
    points = f"{100 * abs(share):.{int(abs(share) < 0.015)}f}"
    return f"{points} percentage points"


def heading(name: str) -> str:
    """A metric's or a column's, in a table for a paper."""
    return _HEADINGS.get(name) or field(name)


def ksi(classes: Sequence[str]) -> str:
    """What KSI is in the file's own words, if they add anything."""
    return "" if list(classes) == ["KSI"] else " or ".join(map(_with_its_rank, classes))


def _with_its_rank(name: str) -> str:
    """`“K” (fatal)`"""
    rank = scales.rank(name) if len(name) == 1 else None
    return f"“{plain_label(name)}”" + ("" if rank is None else f" ({rank.name.lower()})")


def for_readers(message: object) -> str:
    """Without the sentences and clauses that name an option, which only the analyst can give."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", re.sub(r", which --\w+ would \w+", "", str(message)))
    kept = " ".join(one for one in sentences if not re.search(r"(?<!\S)--[a-z]", one))
    return re.sub(r"(?<!\w)'(\w[^']*_[^']*)'", lambda name: f"'{field(name[1])}'", kept)


def run(labels: Mapping[str, str], model: str, resampler: str) -> str:
    return labels[model] + ("" if resampler == "none" else f", {labels[resampler]}")
