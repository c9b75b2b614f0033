"""Whether the logit's intervals and tests keep their promises, on crashes from a known model."""

import numpy as np
import pandas as pd

from crashsev.effects.logit_inputs import Kind, Observations, Specification
from crashsev.evaluation.significance import LEVEL
from crashsev.pipeline.logit_result import LogitResult

CLASSES = ["Slight", "Serious", "Fatal"]
FORMULA = "severity ~ speed + age + dark + pedestrian"
_SLOPES = {"speed": 0.8, "age": 0.6, "dark": 0.5, "pedestrian": 1.0, "speed:dark": 0.4}
_SD, _CUTS = 1.0, (1.0, 3.0)
_FATAL = 0.7  # In a multinomial logit, each slope for the worst class as a share of the next's.


def planted(kind: Kind, rows: int, seed: int) -> tuple[pd.DataFrame, dict[str, float]]:
    """The crashes, and each parameter's true value. That of `speed` is random, and no other."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"speed": 1.5 * rng.normal(size=rows), "age": 1.5 * rng.normal(size=rows)})
    frame[["dark", "pedestrian"]] = 1.0 * (rng.random((rows, 2)) < [0.4, 0.25])
    frame["period"] = rng.integers(3, size=rows)
    fixed = frame.assign(**{"speed:dark": frame["speed"] * frame["dark"]})[[*_SLOPES]].to_numpy()
    fixed = fixed @ [*_SLOPES.values()]
    noise = _SD * rng.normal(size=rows) * frame["speed"].to_numpy()
    if kind == "multinomial":
        utilities = np.column_stack(
            [0 * fixed, fixed + noise - _CUTS[0], _FATAL * fixed - _CUTS[0]]
        )
        y = (utilities + rng.gumbel(size=(rows, 3))).argmax(1)
        truth = {"Serious: Intercept": -_CUTS[0], "Fatal: Intercept": -_CUTS[0]}
        truth |= {f"Serious: {name}": slope for name, slope in _SLOPES.items()}
        truth |= {f"Fatal: {name}": _FATAL * slope for name, slope in _SLOPES.items()}
        truth["sd(Serious: speed)"] = _SD
    else:
        y = np.digitize(fixed + noise + rng.logistic(size=rows), _CUTS[: 1 + (kind == "ordered")])
        cuts = {"Slight/Serious": _CUTS[0], "Serious/Fatal": _CUTS[1]}
        truth = (
            _SLOPES | {"sd(speed)": _SD} | (cuts if kind == "ordered" else {"Intercept": -_CUTS[0]})
        )
    return frame.assign(severity=np.array(CLASSES)[y]), truth


def promises_kept(kind: Kind, rows: int, seed: int) -> dict[str, float]:
    """Whether each interval holds the truth, and whether each test rejects a null that is true."""
    frame, truth = planted(kind, rows, seed)
    y = frame["severity"].map(CLASSES.index).to_numpy()
    observed = Observations(frame, y, CLASSES[: y.max() + 1])
    speed, age = (f"{'Serious: ' * (kind == 'multinomial')}{name}" for name in ("speed", "age"))

    def fitted(random: list[str], **heterogeneity: dict[str, list[str]]) -> LogitResult:
        spec = Specification(f"{FORMULA} + speed:dark", kind, random, **heterogeneity)  # type: ignore[arg-type]
        return LogitResult.of(observed, spec)

    true = fitted([speed])
    low, high = true.conf_int().dropna().to_dict().values()
    found = {f"covers {name}": low[name] <= truth[name] <= high[name] for name in low}
    found["identified"] = len(low) == len(truth)
    tests = true.tests.set_index("test")["p"]
    shifted = {speed: ["pedestrian"]}
    p = {
        "a standard deviation": fitted([speed, age]).pvalues[f"sd({age})"],
        "heterogeneity in a mean": fitted([speed], means=shifted).pvalues[f"{speed}:pedestrian"],
        "heterogeneity in a variance": fitted([speed], variances=shifted).tests["p"][1],
        "stability": true.stability("period").pvalue,
    }
    p |= {"proportional odds": tests["proportional odds"]} if kind == "ordered" else {}
    found |= {f"rejects {name}": value < LEVEL for name, value in p.items()}
    return {name: float(value) for name, value in found.items()}
