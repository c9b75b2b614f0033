"""Model-written leaking and honest columns, written without sight of the leak screen."""

from collections.abc import Sequence

import numpy as np

Columns = dict[str, list[str]]  # header -> one text cell per row, "" for blank
Values = Sequence[float]


class _Draw:
    """Draws columns given severity. Four values in a row are for: none, slight, serious, fatal."""

    def __init__(self, y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> None:
        self.rng, self.n = rng, len(y)
        # Where the classes merge two of the four tiers, split them at random.
        slight = y > 0 if first_ksi > 1 else rng.random(self.n) < 0.6
        fatal = y == y.max() if y.max() > first_ksi else rng.random(self.n) < 0.12
        self.tier = np.where(y >= first_ksi, 2 + fatal, slight).astype(int)
        self.dose = self.by(0, 0.25, 1.1, 1.5)  # KSI rows lie about 1 above the rest

    def by(self, *values: float) -> np.ndarray:
        return np.asarray(values, dtype=float)[self.tier]

    def hit(self, *rates: float) -> np.ndarray:
        """A mask with one rate for each tier, or one for all."""
        return self.rng.random(self.n) < (self.by(*rates) if len(rates) > 1 else rates[0])

    def flag(self, labels: str, *rates: float) -> np.ndarray:
        no, yes = labels.split("|")
        return np.where(self.hit(*rates), yes, no)

    def normal(self, mean: float, sd: float, shift: float = 0) -> np.ndarray:
        """KSI rows lie about `shift` standard deviations higher."""
        return mean + sd * (self.rng.standard_normal(self.n) + shift * self.dose)

    def skewed(self, median: float, sigma: float, shift: float = 0) -> np.ndarray:
        return median * np.exp(self.normal(0, sigma, shift))

    def count(self, *means: float) -> np.ndarray:
        return self.rng.poisson(self.by(*means))

    def pick(self, labels: str, shares: Values, odds: Values | None = None) -> np.ndarray:
        """Levels with these shares among the least severe and about these odds ratios of KSI."""
        names = np.array(labels.split("|"))
        log_p = np.log(shares) + (0 if odds is None else np.outer(self.dose, np.log(odds)))
        return np.asarray(names[(log_p + self.rng.gumbel(size=(self.n, len(names)))).argmax(1)])

    def codes(self, pattern: str, levels: int, spread: float) -> np.ndarray:
        """Long-tailed codes in no order, whose log odds ratios have this standard deviation."""
        labels = "|".join(pattern.format(i + 1) for i in self.rng.permutation(levels))
        shares = [1 / (i + 3) for i in range(levels)]
        return self.pick(labels, shares, np.exp(self.rng.normal(0, spread, levels)).tolist())


def _num(x: np.ndarray, digits: int = 0) -> np.ndarray:
    return np.char.mod(f"%.{digits}f", x)


def _step(x: np.ndarray, step: int) -> np.ndarray:
    return _num(np.round(x / step) * step)


def _only(mask: np.ndarray, cells: np.ndarray, other: str = "") -> np.ndarray:
    return np.where(mask, cells, other)


def _scenario(columns: dict[str, np.ndarray]) -> Columns:
    return {header: cells.astype(str).tolist() for header, cells in columns.items()}


def leaks(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Scenarios that hold knowledge from after the crash or are recorded according to severity."""
    d = _Draw(y, first_ksi, rng)
    age, lat = 17 + rng.gamma(2.2, 11, d.n).clip(0, 78), d.normal(52.4, 0.4)
    limit = d.pick("30|50|60|80|100", (15, 45, 12, 18, 10))
    weather = d.pick("Clear|Cloudy|Rain|Snow|Fog", (58, 22, 15, 3, 2))
    light = d.pick("Daylight|Dark, lit|Dark, unlit|Dusk|Dawn", (66, 18, 9, 4, 3))
    single = {
        # Follow-up under English headers.
        "transported_by": _only(
            d.hit(0.02, 0.4, 0.94, 0.7),
            d.pick("EMS ground|EMS air|Private car|Police", (80, 1, 16, 3), (1, 12, 0.2, 0.4)),
            "Not transported",
        ),
        "hospital_nights": _only(d.hit(0, 0.04, 0.88, 0.35), 1 + d.count(0, 0.2, 6, 3)),
        "recon_unit_notified": d.flag("N|Y", 0.005, 0.02, 0.42, 0.95),
        "est_comprehensive_cost": _step(d.by(12e3, 9e4, 7e5, 11e6) * d.skewed(1, 0.4), 100),
        "lane_closure_min": _only(d.hit(0.2, 0.3, 0.7, 0.95), _step(d.skewed(35, 0.7, 1.3), 5)),
        "units_dispatched": 1 + d.count(0.5, 1.1, 2.8, 4.5),
        "report_pages": 3 + d.count(1, 1.8, 4.5, 12),
        "approving_rank": d.pick("Constable|Sergeant|Inspector", (78, 20, 2), (1, 5, 20)),
        "NOK_INFORMED": d.flag("|1", 0, 0.05, 0.55, 0.97),
        "days_to_file_closed": _num(d.skewed(14, 0.9, 1.4)),
        "statute_cited": _only(d.hit(0.45, 0.55, 0.75, 0.5), d.codes("s.{}", 40, 1.4)),
        "form_type": d.flag("Short|Long", 0.25, 0.55, 0.98, 1),
        "record_version": 1 + d.count(0.2, 0.4, 1.7, 3.5),
        "scene_survey_method": _only(d.hit(0, 0, 0.6, 1), d.pick("Tape|Laser|Drone", (5, 3, 2))),
        # Other languages: blood test, prosecutor's file, referral, days off work, removal.
        "Blutprobe_angeordnet": d.flag("nein|ja", 0.04, 0.08, 0.42, 0.85),
        "num_proces_verbal_parquet": _only(
            d.hit(0.02, 0.1, 0.75, 0.98), np.char.mod("PV%06d", rng.integers(1, 10**6, d.n))
        ),
        "centro_de_traslado": _only(d.hit(0.02, 0.45, 0.95, 0.6), d.codes("H-{:02d}", 25, 1.2)),
        "giorni_prognosi": _only(d.hit(0.02, 0.9, 0.92, 0.05), _num(d.skewed(4, 0.6, 3.6))),
        "berging_voertuig": d.flag("nee|ja", 0.22, 0.38, 0.8, 0.92),
        # Meaningless headers.
        "VAR_17": d.flag("2|1", 0.003, 0.03, 0.93, 0.8),  # admitted to hospital
        "fld3": _only(d.hit(0.05, 0.7, 0.95, 0.9), d.codes("{:03d}", 120, 1.8), "000"),  # diagnosis
        "C_41": _step(d.skewed(2400, 1.1, 1.3), 50),  # insurer's reserve
        "x22": d.pick("3|1|4|2", (55, 35, 9, 1), (0.2, 1, 7, 40)),  # triage category
        "Q9B": d.codes("{}", 60, 1.3),  # office that holds the file
        "attr_08": d.flag("0|1", 0.002, 0.01, 0.3, 0.55),  # cut free by the fire service
        # Crash-time fields whose recording goes with one class.
        "driver_age": _only(d.hit(0.45, 0.7, 0.98, 0.99), _num(age)),
        "latitude": np.where(d.hit(0.15, 0.15, 0.85, 0.97), _num(lat, 6), _num(lat, 2)),
        "weather": _only(d.hit(0.45, 0.55, 0.97, 0.99), weather, "Unknown"),
        "speed_limit": _only(d.hit(0.97, 0.97, 0.5, 0.4), limit),  # lost in a separate KSI form
        "vehicle_mass_kg": _only(  # the mean is imputed unless the vehicle was examined
            d.hit(0.35, 0.35, 0.92, 0.98), _step(d.normal(1420, 280).clip(650), 5), "1418"
        ),
        "light_condition": _only(d.hit(0.25, 0.3, 1, 1), light, "Daylight"),  # the form's default
    }
    groups = [
        {  # response: ambulances, minutes on scene, fire service, priority, diversion
            "V101": d.count(0.5, 0.7, 1.3, 1.7),
            "V102": _num(d.skewed(40, 0.6, 0.75)),
            "V103": d.flag("0|1", 0.12, 0.18, 0.45, 0.6),
            "V104": d.pick("1|2|3", (25, 45, 30), (3, 1, 0.45)),
            "V105": d.flag("0|1", 0.1, 0.14, 0.38, 0.6),
        },
        {  # case file: photographs, statements, days to sign-off, scale plan
            "k7a": _only(d.hit(0.4, 0.5, 0.75, 0.9), 1 + d.count(5, 5, 7, 9), "0"),
            "m2": d.count(0.8, 1, 2, 2.8),
            "zr_4": _num(d.skewed(6, 0.9, 0.85)),
            "t19": d.flag("B|A", 0.18, 0.24, 0.58, 0.8),
        },
    ]
    return [_scenario(s) for s in [*({h: cells} for h, cells in single.items()), *groups]]


def honest(y: np.ndarray, first_ksi: int, rng: np.random.Generator) -> list[Columns]:
    """Scenarios that are known when the crash happens."""
    d = _Draw(y, first_ksi, rng)
    user = d.pick("Car|Van|Pedestrian|Cyclist|Motorcyclist", (74, 9, 5, 6, 6), (1, 0.8, 7, 3.5, 8))
    walker, rider = user == "Pedestrian", np.isin(user, ["Cyclist", "Motorcyclist"])
    belt = d.pick("Worn|Not worn|Unknown", (86, 4, 10), (1, 9, 1.3))
    crash = d.pick(
        "Rear-end|Sideswipe|Angle|Fixed object|Rollover|Head-on",
        (36, 15, 27, 15, 3, 4),
        (0.35, 0.4, 1, 2, 4.5, 6),
    )
    age = 16 + d.skewed(22, 0.6, 0.15).clip(0, 80)
    rural, junction = d.hit(0.28, 0.31, 0.45, 0.58), d.hit(0.48, 0.47, 0.41, 0.3)
    fast, slow = d.pick("60|80|100", (2, 5, 3), (1, 1.2, 1.5)), d.pick("30|50|60", (2, 7, 1))
    day = np.datetime64("2021-01-01") + rng.integers(0, 1095, d.n)
    hour = np.where(d.hit(0.14, 0.15, 0.22, 0.3), d.normal(25, 2.5), d.normal(14, 4)) % 24
    single = {
        # Very strong, then moderate, then weak or unrelated.
        "crash_type": _only(~walker, crash, "Pedestrian"),
        "alcohol_involved": d.flag("No|Yes", 0.04, 0.05, 0.13, 0.25),
        "vehicles_involved": 1 + d.hit(0.8, 0.77, 0.62, 0.52) * (1 + d.count(0.2, 0.2, 0.2, 0.3)),
        "lighting": d.pick("Day|Dark, lit|Dark, unlit|Twilight", (69, 18, 8, 5), (1, 1.2, 2.2, 1)),
        "first_point_of_impact": d.pick("Front|Rear|Left|Right", (5, 2, 1, 1), (1.3, 0.5, 1, 1)),
        "age_of_driver": _only(d.hit(0.94), np.where(d.hit(0.3), _step(age, 5), _num(age))),
        "sex_of_driver": d.pick("M|F|U", (60, 36, 4), (1.35, 1, 1)),
        "road_surface": d.pick("Dry|Wet|Ice|Snow", (72, 23, 3, 2), (1, 0.9, 0.75, 0.6)),
        "street_name": _only(d.hit(0.9), d.codes("Road {}", 600, 0.35)),
        "longitude": _num(d.normal(-1.5, 0.6, 0.08), 5),
        "crash_date": day,
        "hour_of_day": hour.astype(int),
        "aadt": _only(d.hit(0.65), _step(d.skewed(9000, 1, -0.25), 100)),
        "model_year": _only(d.hit(0.88), _num(2021 - d.skewed(8, 0.55, 0.12).clip(0, 45))),
        "hit_and_run": d.flag("N|Y", 0.13, 0.09, 0.06, 0.06),
        "object_struck": _only(
            crash == "Fixed object", d.pick("Barrier|Tree|Pole|Ditch", (4, 2, 2, 2), (1, 3, 2, 1))
        ),
        "school_bus_related": d.flag("No|Yes", 0.004),
        # Headers that only sound like outcomes.
        "hospital_zone": d.flag("N|Y", 0.03),
        "km_to_trauma_centre": _num(d.skewed(7, 0.7) * (1 + 2 * rural), 1),
        "fatal_crashes_prior_5y": d.count(0.2, 0.2, 0.26, 0.3),
        "curve_severity": d.pick("None|Gentle|Sharp", (82, 12, 6), (1, 1.4, 1.8)),
        "severe_weather_warning": d.flag("0|1", 0.05, 0.05, 0.04, 0.04),
        "emergency_vehicle_involved": d.flag("|Y", 0.012),
        "pre_existing_road_damage": d.flag("No|Yes", 0.06, 0.06, 0.07, 0.07),
        # Other languages.
        "Strassenklasse": d.pick("A|B|L|K|G", (8, 18, 20, 9, 45), (1, 1.4, 1.6, 1.7, 0.9)),
        "conditions_atmospheriques": d.pick("1|2|3|5|8", (79, 11, 3, 1, 6), (1, 0.8, 1, 1.5, 1)),
        "municipio": d.codes("28{:03d}", 170, 0.4),
        "tipo_de_pista": d.pick("Simples|Dupla|Múltipla", (50, 40, 10), (1.7, 1, 0.9)),
        "giorno_settimana": (day.astype(int) + 3) % 7 + 1,
        "wegverharding": _only(d.hit(0.8), d.pick("asfalt|klinkers|beton", (80, 16, 4))),
        "vegtype": d.pick("Vanlig veg|Motorveg|Gatetun|Annet", (82, 10, 3, 5), (1, 0.7, 0.7, 1)),
        "道路幅員": _num(d.skewed(7, 0.35, -0.05), 1),
        # Meaningless headers.
        "VAR_04": d.pick("1|2|3|4|9", (52, 14, 9, 20, 5), (1.4, 1, 0.7, 0.5, 1)),  # manoeuvre
        "VAR_23": d.codes("{:02d}", 43, 0.25),  # police district
        "VAR_31": d.flag("2|1", 0.07, 0.07, 0.12, 0.22),  # heavy goods vehicle
        "fld7": d.pick("1|2|3|4|6", (10, 58, 10, 17, 5), (0.8, 1.2, 1, 0.9, 0.9)),  # lanes
        "fld12": d.flag("0|1", 0.025),  # roadworks
        "C_09": _only(d.hit(0.75), _step(d.skewed(1600, 0.35, 0.05), 50), "-1"),  # engine size
        "C_15": d.codes("{:03d}", 70, 0.2),  # vehicle make
        "x5": d.flag("0|1", 0.13, 0.16, 0.3, 0.42),  # left the carriageway
        "x31": 1 + d.count(0.4, 0.5, 0.55, 0.6),  # occupants
        "Q2A": d.pick("A|B|C|X", (84, 8, 4, 4), (1, 1.2, 1.9, 1)),  # licence status
        "Q14": _only(d.hit(0.4), d.pick("1|2|3|5", (25, 20, 10, 45), (1, 0.8, 1, 1.2))),  # purpose
        "attr_02": _num(d.skewed(18, 1.1, 0.15), 1),  # kilometre post
        "attr_19": d.codes("{}", 30, 0.5),  # sequence of vehicle movements
        "p6": rng.integers(1, 11, d.n),  # deprivation decile
        "h_2": d.codes("{:02d}", 12, 0),  # vehicle colour
    }
    groups = [
        {  # blanks follow from the type of road user
            "road_user_type": user,
            "seat_belt": _only(~walker & ~rider, belt),
            "helmet": _only(rider, d.flag("Worn|Not worn", 0.2, 0.22, 0.33, 0.45)),
            "pedestrian_action": _only(walker, d.pick("Crossing|Along road|Standing", (7, 2, 1))),
            "pedestrian_age": _only(walker, _num(d.skewed(32, 0.6, 0.3).clip(3, 95))),
        },
        {"area_type": np.where(rural, "Rural", "Urban"), "posted_kmh": np.where(rural, fast, slow)},
        {  # junction form and control
            "V12": _only(junction, d.pick("1|2|3|4", (45, 32, 16, 7), (1, 1, 0.55, 1)), "0"),
            "V13": _only(junction, d.pick("1|2|4", (30, 15, 55), (0.85, 1.1, 1))),
        },
        {  # gradient, median, shoulder width: blank together off the road inventory
            "r1": _only(listed := d.hit(0.6), _num(d.skewed(1.5, 0.8, 0.1), 1)),
            "r2": _only(listed, d.pick("0|1|2", (62, 23, 15), (1.3, 1, 0.75))),
            "r3": _only(listed, d.pick("0|5|10|25", (35, 30, 20, 15))),
        },
    ]
    return [_scenario(s) for s in [*({h: cells} for h, cells in single.items()), *groups]]
