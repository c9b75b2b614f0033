"""Leaking and honest test columns, model-written without sight of the leak screen."""

from collections.abc import Sequence

import numpy as np

Columns = dict[str, list[str]]


class _Draw:
    """Random cells tied to a grade: 0 unhurt, 1 slightly hurt, 2 seriously hurt, 3 killed."""

    def __init__(self, y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> None:
        self.rng, self.n, self.ksi = rng, len(y), y >= first_ksi
        # Grades that share a class are split at random.
        hurt = y > 0 if first_ksi > 1 else rng.random(self.n) < 0.6
        killed = y == y.max() if y.max() > first_ksi else rng.random(self.n) < 0.12
        self.grade = np.where(self.ksi, 2 + killed, hurt)

    def by(self, *values: float) -> np.ndarray:
        """Each row's value, from one for all rows, two (not KSI, KSI) or four (the grades)."""
        return np.repeat(values, 4 // len(values))[self.grade]

    def hit(self, *chances: float) -> np.ndarray:
        return self.rng.random(self.n) < self.by(*chances)

    def flag(self, no_yes: str, *chances: float) -> np.ndarray:
        return np.array(no_yes.split("|"))[self.hit(*chances).astype(int)]

    def pick(self, levels: str, *weights: Sequence[float]) -> np.ndarray:
        """A category, with one, two or four lists of weights as in `by`."""
        edges = np.cumsum(weights, axis=1)[self.grade * len(weights) // 4]
        at = self.rng.random((self.n, 1)) * edges[:, -1:]
        return np.array(levels.split("|"))[(at > edges).sum(axis=1)]

    def code(self, form: str, levels: int, spread: float) -> np.ndarray:
        """A long-tailed code whose levels differ in log-odds of KSI by `spread` (one SD)."""
        share = 1 / (self.rng.permutation(levels) + 3)
        tilted = share * np.exp(self.rng.normal(0, spread, levels))
        names = "|".join(form.format(i + 1) for i in range(levels))
        return self.pick(names, share.tolist(), tilted.tolist())

    def count(self, *means: float) -> np.ndarray:
        return self.rng.poisson(self.by(*means))

    def normal(self, sd: float, *means: float) -> np.ndarray:
        return self.rng.normal(self.by(*means), sd)

    def amount(self, log_sd: float, *medians: float) -> np.ndarray:
        return self.rng.lognormal(np.log(self.by(*medians)), log_sd)

    def age(self, *medians: float) -> np.ndarray:
        return _step(np.clip(self.amount(0.4, *medians), 16, 95))

    def date(self) -> np.ndarray:
        return np.datetime64("2019-01-01") + self.rng.integers(0, 1095, self.n)

    def clock(self) -> np.ndarray:
        minutes = _step(self.normal(300, 860, 885), 5) % 1440
        return np.array([f"{m // 60:02}:{m % 60:02}" for m in minutes])


def _step(values: np.ndarray, step: int = 1) -> np.ndarray:
    return np.rint(values / step).astype(int) * step


def _swap(rows: np.ndarray, new: object, values: np.ndarray) -> np.ndarray:
    return np.where(rows, np.asarray(new).astype(str), values.astype(str))


def _only(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    return _swap(~rows, "", values)


def _scenarios(single: dict[str, np.ndarray], *groups: dict[str, np.ndarray]) -> list[Columns]:
    parts = [*({header: cells} for header, cells in single.items()), *groups]
    return [{header: cells.astype(str).tolist() for header, cells in p.items()} for p in parts]


def leaks(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Scenarios that hold later knowledge, or whose recording depends on severity."""
    d = _Draw(y, first_ksi, rng)
    age, latitude = d.age(38), d.normal(0.4, 52.4)
    light = d.pick("Daylight|Dusk|Dark, lit|Dark, unlit", (66, 6, 20, 8))
    weather = d.pick("Clear|Cloudy|Rain|Snow|Fog", (58, 22, 15, 3, 2))
    limit = d.pick("30|40|50|60|80|100", (14, 10, 38, 14, 16, 8))
    conveyed = (96, 1, 0, 3), (52, 38, 1, 9), (4, 78, 14, 4), (35, 45, 20, 0)
    charged = (55, 35, 9, 1, 0), (45, 30, 23, 2, 0), (30, 10, 30, 30, 0), (45, 2, 8, 10, 35)
    single = {
        # Treatment, response, investigation, legal follow-up and costs.
        "Transported By": d.pick("Not transported|EMS ground|EMS air|Private", *conveyed),
        "nights_in_ward": _only(d.hit(0.02, 0.3, 0.92, 0.5), d.count(0.1, 0.3, 7, 3)),
        "RoadClosedMins": _step(d.amount(0.8, 20, 30, 90, 240) * d.hit(0.3, 0.4, 0.8, 1), 5),
        "units_on_scene": 1 + d.count(0.6, 1.1, 2.6, 5),
        "RECON_TEAM": d.flag("N|Y", 0.005, 0.02, 0.45, 0.95),
        "Charge Filed": d.pick("None|Fixed penalty|Careless|Dangerous|Homicide", *charged),
        "claim_total": d.amount(1.0, 2500, 6000, 38000, 150000).round(2),
        "report_approved_on": _only(d.hit(0.96), d.date() + _step(d.amount(0.8, 5, 8, 30, 90))),
        "Family Notified Time": _only(d.hit(0.01, 0.05, 0.55, 0.95), d.clock()),
        "photo_count": d.count(5, 7, 16, 40) * d.hit(0.25, 0.35, 0.8, 0.98),
        # Other languages: hospital, blood sample, court file, days off work, freed from the wreck.
        "hospital_destino": _only(d.hit(0.02, 0.35, 0.95, 0.6), d.code("H-{:02}", 25, 0.8)),
        "Blutprobe": d.flag("nein|ja", 0.05, 0.08, 0.48, 0.9),
        "numero_parquet": _only(d.hit(0.03, 0.12, 0.75, 1), rng.integers(10**7, 10**8, d.n)),
        "giorni_prognosi": _step(d.amount(0.6, 3, 7, 45, 45) * d.hit(0.03, 0.9, 0.95, 0.1)),
        "beknelling": d.flag("nee|ja", 0.002, 0.02, 0.3, 0.55),
        # Meaningless headers: form type, handling unit, trauma score, review mark, diagnosis.
        "C_17": d.pick("1|2|3|9", (70, 26, 1, 3), (40, 55, 2, 3), (4, 40, 53, 3), (0, 3, 95, 2)),
        "FLD_082": d.code("{:03}", 70, 1.8),
        "v41": _only(d.hit(0.9), _step(d.amount(0.5, 1, 2, 12, 35).clip(1, 75))),
        "XK2": d.flag("|X", 0.01, 0.02, 0.93, 0.99),
        "attr_9": _swap(d.hit(0.95, 0.65, 0.12, 0.25), "000", d.code("{:03}", 120, 1.0)),
        # Crash-time fields whose blanks, default, imputed value or rounding go with a class.
        "driver_age": _swap(d.hit(0.42, 0.02), _step(np.median(age)), age),
        "Latitude": np.where(d.hit(0.7, 0.1), latitude.round(2), latitude.round(5)),
        "light_conditions": _only(d.hit(0.4, 0.92, 0.98, 1), light),
        "Weather": _swap(d.hit(0.5, 0.35, 0.04, 0.01), "Not stated", weather),
        "speed_limit": _swap(d.hit(0.65, 0.03), "50", limit),
        "vehicle_year": _only(d.hit(0.96, 0.5), 2021 - _step(d.amount(0.6, 7).clip(0, 40))),
    }
    # Moderate alone, strong together: scene response, paperwork, vehicle recovery.
    response = {
        "R1": d.flag("0|1", 0.22, 0.5),
        "R2": d.count(1.2, 2.0),
        "R3": _step(d.amount(0.7, 40, 68)),
        "R4": d.pick("A|B|C", (55, 32, 13), (28, 38, 34)),
        "R5": d.flag("2|1", 0.3, 0.4, 0.64, 0.8),
    }
    paperwork = {
        "q_101": 2 + d.count(2.5, 3, 4.2, 5.5),
        "q_102": _step(d.amount(0.9, 8, 10, 19, 30)),
        "q_103": d.flag("|1", 0.12, 0.4),
        "q_104": d.code("K{}", 12, 0.8),
        "q_105": _step(d.amount(0.8, 300, 560)),
    }
    recovery = {
        "T6A": d.flag("N|J", 0.35, 0.66),
        "T6B": d.count(0.4, 0.5, 1.1, 1.6),
        "T6C": d.pick("01|02|03|04", (45, 30, 18, 7), (20, 26, 30, 24)),
        "T6D": _only(d.hit(0.5, 0.72), _step(d.amount(0.9, 400, 750), 10)),
    }
    return _scenarios(single, response, paperwork, recovery)


def honest(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Scenarios known when the crash happens, at the strengths found in police data."""
    d = _Draw(y, first_ksi, rng)
    users = "Car occupant|Van or truck occupant|Cyclist|Motorcyclist|Pedestrian"
    user = d.pick(users, (73, 11, 6, 5, 5), (37, 5, 12, 24, 22))
    walking, inside = user == "Pedestrian", np.char.endswith(user, "occupant")
    types = "Rear-end|Sideswipe|Angle|Head-on|Ran off road|Overturn"
    crash = d.pick(types, (37, 16, 27, 3, 14, 3), (12, 5, 26, 17, 27, 13))
    belt = d.pick("Worn|Not worn|Unknown", (89, 2, 9), (86, 5, 9), (63, 26, 11), (45, 45, 10))
    age = d.age(36, 39)
    single = {
        # Ordinary headers.
        "Posted Speed": d.pick("25|35|45|55|65", (24, 32, 22, 13, 9), (14, 23, 23, 27, 13)),
        "area_type": d.flag("Urban|Rural", 0.28, 0.48),
        "Lighting": d.pick("Day|Twilight|Dark, lit|Dark, unlit", (70, 5, 17, 8), (57, 5, 19, 19)),
        "number_of_vehicles": 1 + d.hit(0.78, 0.58) * (1 + d.count(0.17)),
        "alcohol_suspected": d.flag("No|Yes", 0.04, 0.06, 0.16, 0.28),
        "age_of_driver": _only(d.hit(0.93), np.where(d.hit(0.3), _step(age, 5), age)),
        "Driver Sex": d.pick("M|F|", (57, 38, 5), (68, 27, 5)),
        "crash_date": d.date(),
        "crash_time": d.clock(),
        "Longitude": _only(d.hit(0.9), d.normal(0.6, -1.5, -1.55).round(5)),
        "municipality": d.code("Town {}", 150, 0.45),
        "street_name": _only(d.hit(0.88), d.code("Route {}", 700, 0.5)),
        "AADT": _only(d.hit(0.6), _step(d.amount(1.1, 9000, 6200), 100)),
        "vehicle_make": d.code("MAKE{:02}", 45, 0.2),
        # Headers that only sound like outcomes.
        "hospital_zone": d.flag("N|Y", 0.03),
        "km_to_trauma_centre": d.amount(0.9, 11, 15).round(1),
        "site_fatal_crashes_prior_5y": d.count(0.2, 0.3),
        "high_injury_network": d.flag("0|1", 0.25, 0.33),
        "curve_severity": d.pick("Straight|Gentle|Sharp", (82, 12, 6), (72, 16, 12)),
        "Emergency Vehicle Involved": d.flag("No|Yes", 0.015),
        "pavement_damage": d.pick("None|Cracks|Ruts|Potholes", (80, 11, 5, 4)),
        "dead_end_street": d.flag("false|true", 0.04, 0.03),
        "police_district": d.code("D{:02}", 18, 0.25),
        # Other languages.
        "Strassenzustand": d.pick("trocken|nass|winterglatt", (70, 25, 5), (75, 22, 3)),
        "tipo_via": d.pick("calle|convencional|autovía", (60, 27, 13), (42, 46, 12)),
        "jour_semaine": d.pick("lun|mar|mer|jeu|ven|sam|dim", (7,) * 5 + (6, 5), (1,) * 7),
        "anni_patente": _only(d.hit(0.8), _step(d.amount(0.8, 12).clip(0, 65))),
        "condicao_metereologica": d.pick("Céu claro|Nublado|Chuva|Ignorado", (62, 19, 15, 4)),
        "wegbreedte": d.normal(1.2, 7.2, 7.05).round(1),
        "Województwo": d.code("{:02}", 16, 0.3),
        # Meaningless headers over coded crash-time fields.
        "C_04": d.pick("1|2|3|4|9", (42, 28, 20, 8, 2), (54, 23, 17, 4, 2)),  # junction type
        "C_09": d.pick("1|2|3|6|7", (7, 3, 17, 70, 3), (3, 2, 14, 79, 2)),  # carriageway
        "C_22": rng.integers(1, 13, d.n),  # month
        "FLD_011": d.code("{:02}", 18, 0.55),  # manoeuvre
        "FLD_037": d.code("{:03}", 90, 0.35),  # patrol beat
        "FLD_064": _only(d.hit(0.04), d.code("{}", 5, 0.2)),  # road works
        "v07": d.flag("0|1", 0.07, 0.19),  # speeding
        "v12": 1 + d.count(1.5, 1.35),  # lanes
        "v28": _swap(d.hit(0.2), -1, _step(d.amount(0.4, 1600), 100)),  # engine size
        "v33": 1 + d.count(0.45, 0.55),  # occupants
        "XB1": d.flag("|X", 0.07, 0.12),  # heavy vehicle
        "XD5": d.pick("A|B|C|D", (48, 26, 16, 10), (63, 16, 14, 7)),  # traffic control
        "attr_2": d.pick("0|1|2|3|4", (12, 50, 16, 11, 11), (9, 64, 7, 10, 10)),  # first impact
        "attr_5": _only(d.hit(0.17, 0.32), d.code("{:02}", 12, 0.6)),  # roadside object hit
        "attr_14": d.amount(1.2, 14, 16).round(2),  # kilometre post
        "q_12": _swap(d.hit(0.15), 99, d.code("{}", 10, 0.1)),  # deprivation decile
        "q_19": d.pick("1|2|3|4", (1, 1, 1, 1)),  # direction of travel
        "R8": d.code("{:02}", 22, 0.7),  # vehicle body type
        "Z03": _step(d.normal(8, 11, 11.6)),  # temperature
    }
    # The strongest fields, and those left blank where they do not apply to the road user.
    road_user = {
        "road_user_type": user,
        "Crash Type": _swap(walking, "Pedestrian", crash),
        "seat_belt": _only(inside, belt),
        "helmet_worn": _only(~inside & ~walking, d.flag("No|Yes", 0.75, 0.64)),
        "pedestrian_action": _only(walking, d.pick("Crossing|Along road", (80, 20), (76, 24))),
        "pedestrian_age": _only(walking, _step(d.normal(20, 36, 44).clip(3, 95))),
        "P_06": _only(walking, d.code("{}", 9, 0.3)),  # pedestrian location
    }
    return _scenarios(single, road_user)
