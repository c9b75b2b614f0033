"""Planted leaks and honest columns: model-written, and written without sight of the screen."""

from collections.abc import Sequence

import numpy as np

Columns = dict[str, list[str]]


class _Draw:
    """Random fields. A pair of arguments is for the least severe class, then for KSI."""

    def __init__(self, y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> None:
        self.rng, self.n = rng, len(y)
        # Classes between the least severe and KSI go a little of the way towards KSI.
        self.grade = np.where(y >= first_ksi, 1.0, 0.25 * y / first_ksi)

    def by(self, low: float, high: float) -> np.ndarray:
        return low + (high - low) * self.grade

    def chance(self, low: float, high: float) -> np.ndarray:
        return self.rng.random(self.n) < self.by(low, high)

    def flag(self, low: float, high: float, no: str = "0", yes: str = "1") -> np.ndarray:
        return np.where(self.chance(low, high), yes, no)

    def pick(self, labels: str, low: Sequence[float], high: Sequence[float]) -> np.ndarray:
        """One of the |-separated labels, by relative weights."""
        a, b = (self.rng.choice(len(w), self.n, p=np.divide(w, sum(w))) for w in (low, high))
        return np.array(labels.split("|"))[np.where(self.chance(0, 1), b, a)]

    def code(self, form: str, levels: int, spread: float) -> np.ndarray:
        """A long-tailed code; `spread` is the SD of its levels' log odds ratios for KSI."""
        low = self.rng.permutation(1 / np.arange(2, levels + 2))
        high = low * self.rng.lognormal(0, spread, levels)
        labels = "|".join(form.format(i + 1) for i in range(levels))
        return self.pick(labels, low.tolist(), high.tolist())

    def count(self, low: float, high: float) -> np.ndarray:
        return self.rng.poisson(self.by(low, high))

    def normal(self, low: float, high: float, sd: float) -> np.ndarray:
        return self.rng.normal(self.by(low, high), sd)

    def amount(self, low: float, high: float, log_sd: float) -> np.ndarray:
        """Log-normal, with the given medians."""
        return np.exp(self.normal(np.log(low), np.log(high), log_sd))

    def age(self, low: float, high: float) -> np.ndarray:
        return np.minimum(np.round(16 + self.rng.gamma(2.4, (self.by(low, high) - 16) / 2.4)), 97)

    def date(self) -> np.ndarray:
        return (np.datetime64("2021-01-01") + self.rng.integers(0, 1095, self.n)).astype(str)

    def swap(self, cells: np.ndarray, low: float, high: float, to: str = "") -> np.ndarray:
        """Overwrite a share of the cells, by default with blanks."""
        return np.where(self.chance(low, high), to, cells)


def _text(values: np.ndarray, step: float = 1, digits: int = 0) -> np.ndarray:
    return np.array([f"{v:.{digits}f}" for v in np.round(values / step) * step + 0.0])


def _scenarios(singles: dict[str, np.ndarray], *groups: dict[str, np.ndarray]) -> list[Columns]:
    parts = [{header: cells} for header, cells in singles.items()] + list(groups)
    return [{header: [str(c) for c in cells] for header, cells in p.items()} for p in parts]


def leaks(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Columns filled in after the crash, or recorded in a way that depends on its severity."""
    d = _Draw(y, first_ksi, rng)
    lat, age, minute = d.normal(52.4, 52.4, 0.3), d.age(41, 41), rng.integers(0, 1440, d.n)
    minute = np.where(d.chance(0.75, 0.1), minute // 15 * 15, minute)
    singles = {
        # Treatment, investigation, follow-up and costs.
        "transported_by": d.pick("Not taken|Private|EMS ground|EMS air", [70, 9, 21, 0.1],
                                 [4, 4, 78, 14]),
        "nights_in_ward": _text(np.where(d.chance(0.03, 0.9), 1 + d.amount(0.3, 4, 0.9), 0)),
        "reconstruction_unit": d.flag(0.01, 0.42, "N", "Y"),
        "photos_taken": _text(d.count(4, 22) * d.chance(0.3, 0.8)),
        "lane_closure_min": _text(d.amount(25, 95, 0.85), 5),
        "claim_total": d.swap(_text(d.amount(4200, 38000, 1.1), 0.01, 2), 0.2, 0.2),
        "file_status": d.pick("Closed|Fixed penalty|Open|With prosecutor", [62, 24, 10, 4],
                              [22, 8, 32, 38]),
        "family_notified_on": d.swap(d.date(), 0.98, 0.5),
        "units_dispatched": _text(1 + d.count(0.7, 2.2)),
        "Blutprobe_angeordnet": d.flag(0.07, 0.48, "nein", "ja"),
        "jours_ITT": d.swap(_text(d.amount(3, 35, 0.9)), 0.55, 0.12),
        "centro_de_traslado": d.swap(d.code("Centro {:02}", 35, 1.2), 0.65, 0.08),
        "proces_verbaal": d.pick("kenmerkenmelding|registratieset|PV", [55, 35, 10], [8, 27, 65]),
        # The same kinds under meaningless headers.
        "V117": d.pick("0|1|2|3|9", [45, 44, 5, 1, 5], [2, 8, 42, 43, 5]),  # triage
        "FLD_62": d.code("{:03}", 140, 1.7),  # diagnosis
        "x_08": _text(d.amount(6, 27, 1.0)),  # days until the file was closed
        "AUX3": d.swap(d.code("K{}", 9, 0), 0.96, 0.3),  # specialist team
        "C_RT": d.flag(0.04, 0.93, "1", "2"),  # short or long form
        # Crash-time fields whose recording goes with severity.
        "driver_age": np.where(d.chance(0.4, 0.03), "39", _text(age)),  # imputed
        "latitude": np.where(d.chance(0.65, 0.08), _text(lat, 0.01, 2), _text(lat, 1e-5, 5)),
        "weather": d.swap(d.pick("Clear|Cloudy|Rain|Snow", [62, 20, 15, 3], [62, 20, 15, 3]),
                          0.45, 0.04),
        "speed_limit": d.swap(_text(rng.choice([30, 50, 50, 60, 80, 100], d.n)), 0.5, 0.06, "0"),
        "time_of_crash": np.array([f"{m // 60:02}:{m % 60:02}" for m in minute]),
        "vehicle_year": d.swap(_text(2023 - d.amount(8, 8, 0.55).clip(0, 45)), 0.03, 0.38),
    }  # fmt: skip
    # Each column of a group is moderate; together they are strong.
    checklist = {
        "Q31": d.flag(0.2, 0.5),
        "Q32": d.flag(0.35, 0.68),
        "Q34": d.flag(0.08, 0.33),
        "Q35": d.flag(0.55, 0.24),
        "Q38": d.flag(0.15, 0.44, "", "X"),
    }
    workload = {
        "m1": _text(d.amount(40, 64, 0.7)),
        "m2": _text(d.count(1.5, 2.5)),
        "m3": _text(d.amount(900, 1900, 1.1), 50),
        "m4": _text(d.normal(0, 0.65, 1), 0.01, 2),
        "m5": _text(1 + d.count(3, 4.4)),
    }
    routing = {
        "ZK_A": d.pick("1|2|3|4", [48, 28, 16, 8], [22, 26, 28, 24]),
        "ZK_B": d.code("{:02}", 18, 0.75),
        "ZK_C": d.swap(d.code("R{}", 5, 0), 0.7, 0.4),
        "ZK_D": d.pick("A|B|C", [25, 60, 15], [40, 27, 33]),
    }
    # Both are filled in when a crew takes someone to hospital.
    taken = d.chance(0.22, 0.88)
    ambulance = {
        "ems_run_no": np.where(taken, _text(rng.integers(100000, 999999, d.n)), ""),
        "ems_on_scene_min": np.where(taken, _text(d.amount(14, 21, 0.45)), ""),
    }
    return _scenarios(singles, checklist, workload, routing, ambulance)


def honest(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Columns known when the crash happens, as strongly tied to severity as in police data."""
    d = _Draw(y, first_ksi, rng)
    age = d.age(40, 43)
    singles = {
        # Very strong.
        "road_user_type": d.pick("Car|Van|Truck|Bus|Cyclist|Motorcyclist|Pedestrian",
                                 [73, 8, 3, 2, 5, 4, 5], [35, 3, 2, 1, 13, 24, 22]),
        "crash_type": d.pick("Rear-end|Sideswipe|Angle|Head-on|Off road|Rollover|Hit pedestrian",
                             [36, 15, 27, 3, 13, 2, 4], [10, 4, 21, 14, 23, 10, 18]),
        "seat_belt": d.pick("Worn|Not worn|Not applicable|Unknown", [80, 3, 8, 9],
                            [44, 22, 25, 9]),
        # Moderate, weak or unrelated.
        "posted_speed": d.pick("20|30|40|50|60|70", [12, 58, 10, 4, 11, 5], [8, 46, 11, 6, 23, 6]),
        "light_condition": d.pick("Day|Dusk|Dark, lit|Dark, unlit", [70, 5, 19, 6],
                                  [59, 5, 22, 14]),
        "area_type": d.flag(0.31, 0.48, "Urban", "Rural"),
        "vehicles_involved": d.pick("1|2|3|4", [24, 65, 9, 2], [44, 46, 7, 3]),
        "driver_sex": d.swap(d.flag(0.6, 0.71, "F", "M"), 0.06, 0.06),
        "age_of_driver": np.where(d.chance(0.3, 0.3), _text(age, 5), _text(age)),  # heaped
        "surface": d.pick("Dry|Wet|Snow|Ice", [72, 23, 2, 3], [76, 21, 1, 2]),
        "street_name": d.code("Road {}", 600, 0.45),
        "municipality": d.code("Town {}", 90, 0.35),
        "longitude": _text(d.normal(-1.5, -1.53, 0.6), 1e-5, 5),
        "aadt": d.swap(_text(d.amount(11000, 8000, 1.1), 100), 0.35, 0.35),
        "date_of_crash": d.date(),
        "engine_cc": d.swap(_text(d.amount(1600, 1500, 0.4), 50), 0.22, 0.22, "-1"),
        "vehicle_make": d.code("Make {}", 55, 0.3),
        "work_zone": d.flag(0.02, 0.02, "", "Y"),
        # Headers that only sound like outcomes.
        "hospital_distance_km": _text(d.amount(6, 7.8, 0.9), 0.1, 1),
        "fatal_crashes_prior_5y": _text(d.count(0.25, 0.34)),
        "severe_weather_warning": d.flag(0.04, 0.035, "No", "Yes"),
        "emergency_vehicle_involved": d.flag(0.01, 0.012, "N", "Y"),
        "pavement_damage": d.pick("None|Slight|Serious", [80, 15, 5], [78, 16, 6]),
        "high_injury_network": d.flag(0.28, 0.37),
        "dead_end_street": d.flag(0.03, 0.02, "false", "true"),
        # Other languages.
        "Ortslage": d.flag(0.3, 0.47, "innerorts", "außerorts"),
        "Unfalltyp": d.pick("1|2|3|4|5|6|7", [16, 14, 21, 5, 4, 28, 12],
                            [29, 12, 18, 10, 2, 17, 12]),
        "tracé_en_plan": d.pick("Rectiligne|Courbe|En S", [83, 16, 1], [73, 25, 2]),
        "dia_semana": d.pick("lun|mar|mié|jue|vie|sáb|dom", [15, 15, 15, 15, 17, 13, 10],
                             [13, 13, 13, 14, 16, 16, 15]),
        "tipo_pista": d.pick("Simples|Dupla|Múltipla", [48, 43, 9], [62, 32, 6]),
        "wegverharding": d.swap(d.flag(0.2, 0.17, "asfalt", "klinkers"), 0.15, 0.15),
        "天候": d.pick("晴|曇|雨|雪", [64, 22, 12, 2], [66, 22, 11, 1]),
        # Meaningless headers.
        "V012": d.pick("0|1|2|3|6|9", [40, 9, 31, 11, 5, 4], [52, 5, 28, 8, 4, 3]),  # junction
        "V027": _text(rng.integers(1, 13, d.n)),  # month
        "V044": d.flag(0.04, 0.15, "2", "1"),  # drink driving
        "V058": d.code("{:02}", 18, 0.5),  # manoeuvre
        "FLD_07": d.code("{:03}", 45, 0.25),  # police district
        "FLD_19": d.swap(_text(1 + d.count(1.4, 1.25)), 0.1, 0.1, "99"),  # lanes
        "FLD_33": d.pick("1|2|3|4|5", [6, 42, 12, 9, 31], [5, 46, 15, 10, 24]),  # road class
        "x_02": _text(d.normal(11, 11.5, 7), 0.1, 1),  # temperature
        "x_15": d.swap(_text(d.amount(7, 7.8, 0.65)), 0.25, 0.25),  # vehicle age
        "x_21": _text(d.amount(12, 15, 1.3), 0.001, 3),  # kilometre post
        "AUX1": d.flag(0.07, 0.13, "", "1"),  # heavy vehicle
        "AUX7": d.swap(d.code("T{}", 12, 0.7), 0.84, 0.7),  # object struck
        "C_HR": _text(d.normal(14, 14.5, 5).round() % 24),  # hour
        "C_TC": d.pick("01|02|03|18|UU", [29, 12, 2, 52, 5], [17, 10, 1, 67, 5]),  # control
        "Q07": d.flag(0.09, 0.22),  # speeding
        "k4": d.code("G{:04}", 900, 0.3),  # grid square
    }  # fmt: skip
    # Structural blanks: no pedestrian, no rider, no second vehicle.
    walker, rider, second = d.chance(0.06, 0.21), d.chance(0.05, 0.2), d.chance(0.76, 0.57)
    pedestrian = {
        "pedestrian_age": np.where(walker, _text(d.age(44, 52) - 12), ""),
        "pedestrian_action": np.where(walker, d.code("{}", 8, 0.3), ""),
        "pedestrian_on_crossing": np.where(walker, d.flag(0.38, 0.29, "N", "Y"), ""),
    }
    motorcycle = {
        "helmet_worn": np.where(rider, d.flag(0.88, 0.76, "No", "Yes"), ""),
        "motorcycle_cc": np.where(rider, _text(d.amount(250, 450, 0.8).clip(50, 1800), 25), ""),
    }
    other_vehicle = {
        "U2_A": np.where(second, d.code("{:02}", 14, 0.45), ""),
        "U2_B": np.where(second, _text(d.age(42, 43)), ""),
        "U2_C": np.where(second, d.code("{}", 8, 0), ""),
    }
    geometry = {
        "g1": _text(d.normal(7.3, 7.1, 1.4), 0.1, 1),
        "g2": _text(d.amount(1.5, 1.7, 0.8), 0.5, 1),
        "g3": d.flag(0.24, 0.19),
        "g4": d.pick("0|1|2", [35, 20, 45], [46, 20, 34]),
    }
    return _scenarios(singles, pedestrian, motorcycle, other_vehicle, geometry)
