"""Generated crashes with a known truth: an ordered logit on the crash's circumstances.

Each vehicle is a row, so a crash spans several rows that share its severity. The vehicle's own
columns, the date, the time and the place have no effect.
"""

import numpy as np
import pyarrow as pa

from crashsev.io import text
from crashsev.io.text import Table, Text
from crashsev.schema.declaration import Simulation

# For each level, its share and its planted log odds ratio. The first is the reference.
CIRCUMSTANCES = {
    "light": {"Daylight": (0.68, 0.0), "Dark, lit": (0.22, 0.3), "Dark, unlit": (0.1, 0.8)},
    "weather": {"Fine": (0.75, 0.0), "Rain": (0.2, -0.3), "Fog": (0.05, 0.4)},
    "area": {"Urban": (0.65, 0.0), "Rural": (0.35, 0.5)},
    "road_user": {
        "Car occupant": (0.6, 0.0),
        "Pedestrian": (0.16, 1.3),
        "Cyclist": (0.14, 0.8),
        "Motorcyclist": (0.1, 1.6),
    },
}
EFFECT_PER_MPH = 0.025
CUTS = (3.5, 5.9)
SEVERITIES = ("Slight", "Serious", "Fatal")


def generate(simulation: Simulation) -> Table:
    rng = np.random.default_rng(simulation.seed)
    sizes = rng.choice([1, 2, 3, 4], simulation.rows, p=[0.3, 0.5, 0.15, 0.05])
    crash_of_row = np.repeat(np.arange(simulation.rows), sizes)[: simulation.rows]
    n, rows = int(crash_of_row[-1]) + 1, simulation.rows

    def uniform(values: np.ndarray | list[str], size: int) -> Text:
        return text.text(rng.integers(len(values), size=size), pa.array(values).cast(pa.string()))

    crashes = {
        "crash_id": text.from_numbers(np.arange(n) + 1_000_001),
        "date": uniform(np.arange("2015-01-01", "2023-01-01", dtype="datetime64[D]"), n),
        "time": uniform([f"{minute // 60:02}:{minute % 60:02}" for minute in range(1440)], n),
        "latitude": text.from_numbers(rng.normal(53, 0.05, n).round(4)),
        "longitude": text.from_numbers(rng.normal(-1, 0.08, n).round(4)),
        "speed_limit": uniform(np.array([20, 30, 30, 30, 40, 50, 60, 70]), n),
        "vehicles": text.from_numbers(sizes[:n]),
    }
    for name, levels in CIRCUMSTANCES.items():
        shares = [share for share, _ in levels.values()]
        crashes[name] = text.text(rng.choice(len(levels), n, p=shares), list(levels))
    severity = np.digitize(_log_odds(crashes) + rng.logistic(size=n), CUTS)
    return text.take(crashes, crash_of_row) | {
        "vehicle_type": uniform(["Car", "Car", "Car", "Van", "Lorry", "Bus"], rows),
        "driver_age": text.from_numbers(17 + rng.gamma(3, 8, rows).astype(int).clip(max=80)),
        "driver_sex": uniform(["Male", "Male", "Female"], rows),
        "severity": text.text(severity[crash_of_row], SEVERITIES),
    }


def true_ksi_probability(table: Table) -> np.ndarray:
    return 1 / (1 + np.exp(CUTS[0] - _log_odds(table)))


def _log_odds(table: Table) -> np.ndarray:
    speed = table["speed_limit"]
    total = EFFECT_PER_MPH * np.array(text.levels(speed), float)[text.codes(speed)]
    for name, levels in CIRCUMSTANCES.items():
        effects = np.array([levels[level][1] for level in text.levels(table[name])])
        total += effects[text.codes(table[name])]
    return total
