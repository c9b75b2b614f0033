"""Leaking and honest columns, model-written without sight of the leak screen."""

from collections.abc import Sequence

import numpy as np

Columns = dict[str, list[str]]  # header -> one text cell per row, "" for blank


class _Draw:
    """Draws given severity. `low` describes the least severe class and `high` the first KSI one."""

    def __init__(self, y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> None:
        self.rng, self.n, self.ksi = rng, len(y), y >= first_ksi
        # 0 at `low`, 1 at `high`; the other classes fall between or beyond
        self.grade = np.where(self.ksi, 1 + 0.2 * (y - first_ksi), 0.4 * y / first_ksi)

    def between(self, low: float, high: float) -> np.ndarray:
        return low * (high / low) ** self.grade

    def chance(self, low: float, high: float) -> np.ndarray:
        odds = self.between(low / (1 - low), high / (1 - high))
        return self.rng.random(self.n) < odds / (1 + odds)

    def flag(self, low: float, high: float, no: str = "0", yes: str = "1") -> np.ndarray:
        return np.where(self.chance(low, high), yes, no)

    def count(self, low: float, high: float) -> np.ndarray:
        return self.rng.poisson(self.between(low, high))

    def normal(self, low: float, high: float, sd: float) -> np.ndarray:
        return self.rng.normal(low + (high - low) * self.grade, sd)

    def amount(self, low: float, high: float, log_sd: float, step: int = 1) -> np.ndarray:
        """Log-normal whole numbers with the given medians."""
        return _round(self.between(low, high) * self.rng.lognormal(0, log_sd, self.n), step)

    def pick(self, levels: str, low: Sequence[float], high: Sequence[float] = ()) -> np.ndarray:
        """One of the |-separated levels, by weight; unrelated to severity without `high`."""
        weight = np.log(low) + np.outer(self.grade, np.log(high or low) - np.log(low))
        chosen = (weight + self.rng.gumbel(size=weight.shape)).argmax(axis=1)
        return np.array(levels.split("|"))[chosen]

    def code(self, form: str, size: int, log_sd: float) -> np.ndarray:
        """Many levels with a long tail; `log_sd` is the spread of their log odds of KSI."""
        low = 1 / (self.rng.permutation(size) + 3)
        high = low * self.rng.lognormal(0, log_sd, size)
        return self.pick("|".join(form.format(i + 1) for i in range(size)), list(low), list(high))

    def age(self, low: float, high: float) -> np.ndarray:
        return self.amount(low, high, 0.38).clip(16, 95)


def _round(values: np.ndarray, step: int = 1) -> np.ndarray:
    return np.rint(values / step).astype(int) * step


def _decimals(values: np.ndarray, places: int) -> np.ndarray:
    return np.array([f"{value:.{places}f}" for value in values])


def _only(rows: np.ndarray, values: np.ndarray, otherwise: str = "") -> np.ndarray:
    return np.where(rows, values.astype(str), otherwise)


def _scenarios(singles: dict[str, np.ndarray], *groups: dict[str, np.ndarray]) -> list[Columns]:
    tables = [{header: values} for header, values in singles.items()] + list(groups)
    return [{header: v.astype(str).tolist() for header, v in table.items()} for table in tables]


def leaks(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Scenarios that hold knowledge from after the crash, or whose recording follows severity."""
    d = _Draw(y, first_ksi, rng)
    # The most severe class, unless it is too small to move a score
    worst = y == y.max() if np.mean(y == y.max()) >= d.ksi.mean() / 3 else d.ksi
    longitude, age = d.normal(-1.5, -1.5, 0.4), d.age(37, 39)
    limit = d.pick("30|50|60|80|100", [14, 48, 12, 16, 10], [11, 42, 12, 21, 14])
    light = d.pick("Daylight|Dusk|Dark, lit|Dark, unlit", [69, 5, 19, 7], [63, 5, 21, 11])
    singles = {
        # Treatment, response, investigation, legal follow-up and costs
        "transported_by": d.pick("None|Private|Ambulance|Air", [70, 12, 18, 0.1], [5, 5, 78, 12]),
        "nights_in_ward": _only(d.chance(0.03, 0.92), 1 + d.count(0.2, 6), "0"),
        "receiving_facility": _only(d.chance(0.2, 0.9), d.code("Hospital {}", 35, 1.0)),
        "units_dispatched": 1 + d.count(0.8, 2.6),
        "lane_closure_min": _only(d.chance(0.25, 0.72), d.amount(30, 110, 0.7, 5), "0"),
        "reconstruction_team": d.flag(0.01, 0.45, "N", "Y"),
        "blood_sample_taken": d.flag(0.06, 0.5, "No", "Yes"),
        "statute_cited": d.code("46.2-8{:02d}", 70, 1.4),
        "comprehensive_cost": d.amount(14_000, 420_000, 0.75, 100),
        "days_to_approval": d.amount(4, 19, 1.0),
        "report_form": d.pick("Self-report|Short|Long", [25, 40, 35], [1, 4, 95]),
        # Other languages
        "Sperrdauer": _only(d.chance(0.3, 0.7), d.amount(40, 100, 0.6, 15)),  # closure time
        "suite_judiciaire": d.pick("Aucune|Amende|Parquet", [60, 32, 8], [18, 22, 60]),
        "excarcelacion": d.flag(0.015, 0.36, "No", "Sí"),  # cut out of the vehicle
        "prognosi_giorni": _only(d.chance(0.6, 0.9), d.amount(7, 40, 0.55)),  # days to heal
        # Meaningless headers
        "V41": d.pick("1|2|3|4|9", [62, 30, 4, 0.3, 4], [2, 7, 62, 25, 4]),  # triage category
        "FLD_207": _only(d.chance(0.005, 0.85), rng.integers(100_000, 999_999, d.n)),  # case file
        "x_17": d.amount(1800, 9500, 1.1, 10),  # insurer's reserve
        "C_ORG2": d.code("{:03d}", 140, 1.8),  # office that closed the file
        "Q9B": _only(worst & (rng.random(d.n) < 0.8), d.code("{}", 8, 0), "-1"),  # body region
        # Crash-time fields whose recording goes with severity
        "weather": _only(d.chance(0.55, 0.97), d.pick("Clear|Cloudy|Rain|Snow", [64, 20, 13, 3])),
        "vehicle_year": _only(~(d.ksi & (rng.random(d.n) < 0.45)), 2022 - d.count(9, 9.5)),
        "speed_limit": _only(d.chance(0.5, 0.96), limit, "0"),  # the form's default
        "light_condition": _only(d.ksi | (rng.random(d.n) < 0.4), light, "Daylight"),
        # Gaps filled with the mean of the crash's own class
        "driver_age": np.where(rng.random(d.n) < 0.3, 38 + 2 * y + first_ksi, age),
        # Surveyed at serious scenes, read off a map at the rest
        "longitude": np.where(d.chance(0.25, 0.9), *(_decimals(longitude, k) for k in (6, 2))),
    }
    file_contents = {
        "A01": d.flag(0.25, 0.52),  # sketch drawn
        "A02": d.count(0.8, 1.45),  # statements taken
        "A03": d.amount(3, 5.2, 0.9),  # pages
        "A04": d.pick("1|2|3", [58, 30, 12], [33, 37, 30]),  # rank of the signing officer
        "A05": d.flag(0.12, 0.36, "", "X"),  # amended later
    }
    dispatch_log = {
        "k3": d.amount(42, 60, 0.6),  # minutes on scene
        "k7": d.flag(0.15, 0.4, "2", "1"),  # fire service attended
        "k8": 1 + d.count(3, 4.3),  # radio messages
        "k12": d.pick("A|B|C|D", [12, 28, 38, 22], [30, 37, 25, 8]),  # closing priority
    }
    claim_file = {
        "var_88": _decimals(d.normal(0, 0.7, 1), 3),  # standardised payout
        "var_89": d.amount(60, 105, 0.8),  # days open
        "var_91": d.flag(0.2, 0.5),  # lawyer engaged
        "var_94": d.code("{}", 12, 0.8),  # handling desk
    }
    return _scenarios(singles, file_contents, dispatch_log, claim_file)


def honest(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Scenarios that are known when the crash happens."""
    d = _Draw(y, first_ksi, rng)
    users = "Car occupant|Goods vehicle occupant|Cyclist|Motorcyclist|Pedestrian"
    user = d.pick(users, [77, 8, 6, 4, 5], [36, 4, 13, 25, 22])
    kinds = "Rear-end|Sideswipe|Angle|Head-on|Fixed object|Overturn|Other"
    kind = d.pick(kinds, [36, 15, 26, 2, 12, 2, 7], [10, 5, 24, 14, 28, 13, 6])
    belt = d.pick("Worn|Not worn|Unknown", [88, 3, 9], [56, 31, 13])
    walking, inside = user == "Pedestrian", np.char.endswith(user, "occupant")
    age, junction = d.age(36, 39), d.chance(0.47, 0.38)
    singles = {
        # Very strong
        "crash_type": np.where(walking, "Pedestrian", kind),
        "seat_belt": _only(inside, belt, "Not applicable"),
        # Moderate
        "posted_speed": d.pick("25|35|45|55|65", [20, 32, 24, 14, 10], [11, 23, 24, 28, 14]),
        "area_type": d.flag(0.27, 0.46, "Urban", "Rural"),
        "number_of_vehicles": 1 + _round(d.chance(0.77, 0.57) * (1 + d.count(0.15, 0.2))),
        "first_point_of_impact": d.pick("Front|Rear|Left|Right", [46, 26, 14, 14], [63, 9, 15, 13]),
        "lighting": d.pick("Day|Twilight|Dark, lit|Dark, unlit", [70, 5, 17, 8], [57, 5, 20, 18]),
        # Weak or unrelated; ages heap on fives, and blanks fall at random
        "age_of_driver": np.where(rng.random(d.n) < 0.3, _round(age, 5), age),
        "driver_sex": _only(d.chance(0.94, 0.94), d.flag(0.6, 0.7, "F", "M")),
        "vehicle_age": _only(d.chance(0.78, 0.78), d.amount(7, 7.8, 0.6)),
        "road_surface": d.pick("Dry|Wet|Snow|Ice", [72, 22, 3, 3], [77, 19, 2, 2]),
        "hour": _round(np.where(d.chance(0.1, 0.18), d.normal(1, 1, 3), d.normal(14, 14, 4))) % 24,
        "latitude": _decimals(d.normal(52.4, 52.45, 0.6), 5),
        "aadt": _only(d.chance(0.65, 0.65), d.amount(11_000, 7800, 1.1, 100)),
        "municipality": d.code("Town {}", 180, 0.35),
        "street_name": d.code("Road {}", 900, 0.4),
        # Headers that only sound like outcomes
        "hospital_distance_km": _decimals(d.amount(60, 78, 0.8) / 10, 1),
        "curve_severity": d.pick("None|Gentle|Sharp", [82, 12, 6], [73, 16, 11]),
        "severe_weather_warning": d.flag(0.05, 0.045, "N", "Y"),
        "fatal_crashes_prior_5y": d.count(0.25, 0.35),
        "emergency_vehicle_involved": d.flag(0.01, 0.01, "No", "Yes"),
        "road_damage": d.pick("None|Ruts|Potholes", [92, 5, 3]),
        "ambulance_district": d.code("D{:02d}", 22, 0.2),
        "injury_cover_on_policy": d.flag(0.7, 0.67, "N", "Y"),
        # Other languages
        "Ortslage": d.pick("innerorts|außerorts|Autobahn", [69, 23, 8], [53, 38, 9]),
        "Wochentag": d.pick("Mo|Di|Mi|Do|Fr|Sa|So", [5, 5, 5, 5, 6, 4, 3], [5, 5, 5, 5, 6, 5, 4]),
        "conditions_atmospheriques": d.pick("Normale|Pluie|Brouillard", [84, 15, 1], [86, 12, 2]),
        "tipo_via": d.pick("Calle|Convencional|Autovía", [60, 26, 14], [44, 44, 12]),
        "pavimentazione": d.pick("Asfalto|Pavé|Sterrato", [95, 4, 1]),
        "wegbeheerder": d.pick("Gemeente|Provincie|Rijk", [70, 13, 17], [69, 19, 12]),
        # Meaningless headers
        "V07": d.pick("1|2|3|6|9", [7, 3, 15, 73, 2], [4, 2, 15, 78, 1]),  # carriageway
        "V12": rng.integers(1, 13, d.n),  # month
        "V19": d.flag(0.07, 0.19),  # speeding
        "V23": d.pick("1|2|3|4|6", [8, 58, 10, 19, 5], [6, 65, 8, 16, 5]),  # lanes
        "FLD_031": d.code("{:02d}", 43, 0.3),  # police force
        "FLD_044": d.flag(0.02, 0.02, "", "1"),  # roadworks
        "FLD_058": _only(d.chance(0.7, 0.7), d.amount(1600, 1650, 0.35, 50), "-1"),  # engine size
        "x_02": _decimals(d.normal(7, 7.1, 1.5).clip(2.5), 1),  # road width
        "x_05": d.amount(13, 12, 0.9).clip(0, 70),  # years licensed
        "x_09": _decimals(rng.uniform(0, 120, d.n), 2),  # kilometre post
        "C_MV1": d.code("{:02d}", 18, 0.5),  # manoeuvre
        "C_MK": d.code("{:03d}", 90, 0.2),  # vehicle make
        "C_FC": d.pick("1|2|3|4|5", [12, 27, 24, 15, 22], [11, 28, 22, 22, 17]),  # road class
        "Q2A": d.pick("1|2|3|9", [20, 12, 18, 50], [16, 10, 29, 45]),  # journey purpose
        "Q4": d.flag(0.07, 0.11, "2", "1"),  # heavy vehicle involved
        "var_14": 1 + d.count(0.45, 0.55),  # occupants
        "var_27": _only(d.chance(0.8, 0.8), rng.integers(1, 11, d.n), "99"),  # deprivation decile
    }
    # Structural blanks: no pedestrian, no rider, no junction
    road_user = {
        "road_user_type": user,
        "pedestrian_age": _only(walking, d.amount(30, 40, 0.6).clip(3, 95)),
        "pedestrian_action": _only(walking, d.pick("Crossing|Along|Other", [6, 2, 2], [7, 2, 1])),
        "helmet": _only(~inside & ~walking, d.flag(0.75, 0.66, "Not worn", "Worn")),
    }
    junction_fields = {
        "J1": _only(junction, d.pick("1|3|6|8", [18, 52, 22, 8], [11, 60, 22, 7])),  # layout
        "J2": _only(junction, d.pick("2|3|4", [24, 4, 72], [19, 4, 77])),  # control
        "J3": _only(junction, d.amount(8, 8, 0.7)),  # metres from its centre
    }
    site = {
        "grid_e": _round(d.normal(440_000, 436_000, 60_000), 10),
        "grid_n": _round(d.normal(280_000, 286_000, 90_000), 10),
        "elevation_m": d.amount(90, 102, 0.8),
    }
    return _scenarios(singles, road_user, junction_fields, site)
