"""What a column can mean. The list follows the data dictionaries MMUCC and CADaS."""

from enum import Enum, StrEnum, auto
from typing import Self

from crashsev.support.errors import InputError, nearest


class Known(Enum):
    """When a column's value is known, which decides whether a model may use it."""

    AT_THE_CRASH = auto()
    EITHER = auto()  # It was so at the crash, but is looked into more after a severe one.
    AFTERWARDS = auto()
    NO_FACT = auto()  # It identifies a record or a person, and says nothing of the crash.
    CANNOT_TELL = auto()


class Holds(Enum):
    """The values that agree with a meaning. `values.py` has the tests."""

    IDS = auto()
    DATES = auto()
    TIMES = auto()
    YEARS = auto()
    MONTHS = auto()
    DAYS = auto()
    WEEKDAYS = auto()
    HOURS = auto()
    MINUTES = auto()
    DEGREES = auto()
    METRES = auto()
    POINTS = auto()
    ROAD_NAMES = auto()
    PLACE_NAMES = auto()
    LABELS = auto()
    AMOUNTS = auto()  # Numbers, or bands of them.
    NUMBERS = auto()
    COUNTS = auto()
    WEIGHTS = auto()
    PARTICULARS = auto()  # Words, or numbers that seldom repeat.
    ANYTHING = auto()


_AT, _EITHER, _AFTER, _NO_FACT, _CANNOT_TELL = Known


class Meaning(StrEnum):
    """Each has its name, what it holds, when that is known, whether a road authority can act on
    it, and its description for the manual.
    """

    holds: Holds
    known: Known
    actionable: bool
    description: str

    def __new__(cls, name: str, *facts: object) -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        vars(member).update(zip(("holds", "known", "actionable", "description"), facts))
        return member

    CRASH_ID = "crash_id", Holds.IDS, _NO_FACT, False, "The reference that a crash's rows share"
    ROW_ID = "row_id", Holds.IDS, _NO_FACT, False, "A row's own number"
    PARTY_ID = "party_id", Holds.ANYTHING, _NO_FACT, False, "A vehicle's or a person's number"
    IDENTIFIER = "identifier", Holds.IDS, _NO_FACT, False, "Any other reference"
    PERSONAL = "personal", Holds.PARTICULARS, _NO_FACT, False, "A name, plate, home or narrative"
    PSU = "psu", Holds.ANYTHING, _NO_FACT, False, "A survey's primary sampling unit"
    STRATUM = "stratum", Holds.ANYTHING, _NO_FACT, False, "A survey's stratum"
    WEIGHT = "weight", Holds.WEIGHTS, _NO_FACT, False, "A survey's sampling weight"

    DATE = "date", Holds.DATES, _AT, False, "The crash's date, with or without its time"
    TIME = "time", Holds.TIMES, _AT, False, "Its time of day"
    YEAR = "year", Holds.YEARS, _AT, False, "Its year"
    MONTH = "month", Holds.MONTHS, _AT, False, "Its month, as a number or a name"
    DAY = "day", Holds.DAYS, _AT, False, "Its day of the month"
    WEEKDAY = "weekday", Holds.WEEKDAYS, _AT, False, "Its day of the week"
    HOUR = "hour", Holds.HOURS, _AT, False, "Its hour"
    MINUTE = "minute", Holds.MINUTES, _AT, False, "Its minute"

    LATITUDE = "latitude", Holds.DEGREES, _AT, False, "Degrees north"
    LONGITUDE = "longitude", Holds.DEGREES, _AT, False, "Degrees east"
    NORTHING = "northing", Holds.METRES, _AT, False, "Distance north on a projected grid"
    EASTING = "easting", Holds.METRES, _AT, False, "Distance east on that grid"
    POINT = "point", Holds.POINTS, _AT, False, "Both coordinates in one cell"
    ROAD = "road", Holds.ROAD_NAMES, _AT, False, "The name or number of the crash's road"
    CROSS_ROAD = "cross_road", Holds.ROAD_NAMES, _AT, False, "That of the road that it meets"
    MILEPOST = "milepost", Holds.NUMBERS, _AT, False, "Kilometres or miles along the road"
    AREA = "area", Holds.PLACE_NAMES, _AT, False, "A town, district or police area"
    SURROUNDINGS = "surroundings", Holds.ANYTHING, _AT, False, "What is nearby, or happened around"

    URBAN_RURAL = "urban_rural", Holds.LABELS, _AT, True, "Whether the place is built up"
    ROAD_CLASS = "road_class", Holds.LABELS, _AT, True, "Motorway, main road or local street"
    ROAD_LAYOUT = "road_layout", Holds.LABELS, _AT, True, "Carriageways, bends, slopes or works"
    ROAD_MEASURE = "road_measure", Holds.AMOUNTS, _AT, True, "Lanes, width or traffic volume"
    JUNCTION = "junction", Holds.LABELS, _AT, True, "The kind of junction or crossing"
    TRAFFIC_CONTROL = "traffic_control", Holds.LABELS, _AT, True, "Signals and signs"
    SPEED_LIMIT = "speed_limit", Holds.AMOUNTS, _AT, True, "The speed limit"
    SURFACE = "surface", Holds.LABELS, _AT, True, "The road's surface, or its state"
    LIGHT = "light", Holds.LABELS, _AT, True, "Daylight, darkness and street lighting"
    WEATHER = "weather", Holds.LABELS, _AT, True, "The weather"

    ROAD_USER = "road_user", Holds.LABELS, _AT, True, "Pedestrian, cyclist, driver or passenger"
    VEHICLE_TYPE = "vehicle_type", Holds.LABELS, _AT, True, "The kind of vehicle"
    INVOLVES = "involves", Holds.COUNTS, _AT, True, "A flag or count for one kind of road user"
    AGE = "age", Holds.AMOUNTS, _AT, True, "The person's age, or its band"
    DRIVER_AGE = "driver_age", Holds.AMOUNTS, _AT, True, "A driver's age, or its band"
    BIRTH_YEAR = "birth_year", Holds.YEARS, _AT, False, "The person's year of birth"
    SEX = "sex", Holds.LABELS, _AT, True, "A person's sex"
    PROTECTION = "protection", Holds.LABELS, _AT, True, "Seat belts and helmets"
    IMPAIRMENT = "impairment", Holds.LABELS, _EITHER, False, "Alcohol or drugs"
    VEHICLE_AGE = "vehicle_age", Holds.AMOUNTS, _AT, False, "A vehicle's age or model year"
    MANOEUVRE = "manoeuvre", Holds.LABELS, _AT, True, "What a vehicle or a pedestrian was doing"
    SPEED = "speed", Holds.AMOUNTS, _AT, True, "A vehicle's own speed, or its change on impact"
    CRASH_TYPE = "crash_type", Holds.LABELS, _AT, True, "Head-on, rear-end, run off the road"
    CAUSE = "cause", Holds.LABELS, _AT, False, "The contributory factor that the police noted"

    VEHICLE_COUNT = "vehicle_count", Holds.COUNTS, _AT, False, "The number of vehicles"
    PERSON_COUNT = "person_count", Holds.COUNTS, _AT, False, "The number of people, hurt or not"
    CASUALTY_COUNT = "casualty_count", Holds.COUNTS, _AT, False, "The number hurt or killed"

    SEVERITY = "severity", Holds.LABELS, _AFTER, False, "The crash's severity"
    INJURY = "injury", Holds.LABELS, _AFTER, False, "How badly one person was hurt"
    KILLED = "killed", Holds.COUNTS, _AFTER, False, "The number killed"
    SERIOUSLY_INJURED = "seriously_injured", Holds.COUNTS, _AFTER, False, "The number badly hurt"
    SLIGHTLY_INJURED = "slightly_injured", Holds.COUNTS, _AFTER, False, "The number slightly hurt"
    INJURED = "injured", Holds.COUNTS, _AFTER, False, "The number injured, however badly"
    AFTER_CRASH = "after_crash", Holds.ANYTHING, _AFTER, False, "Damage, treatment or a later date"

    CODE = "code", Holds.LABELS, _CANNOT_TELL, False, "Any other category, though it be numbered"
    QUANTITY = "quantity", Holds.NUMBERS, _CANNOT_TELL, False, "Any other number"
    OTHER = "other", Holds.ANYTHING, _CANNOT_TELL, False, "None of these"

    @classmethod
    def named(cls, name: str) -> "Meaning":
        by_name = {str(meaning): meaning for meaning in cls}
        if (key := str(name).strip().casefold()) not in by_name:
            raise InputError(f"{name!r} is not a meaning. {nearest(key, by_name)}")
        return by_name[key]

    @property
    def may_be_input(self) -> bool:
        return self.known not in (Known.AFTERWARDS, Known.NO_FACT)


M = Meaning
WHEN = (M.DATE, M.TIME, M.YEAR, M.MONTH, M.DAY, M.WEEKDAY, M.HOUR, M.MINUTE)
COORDINATES = (M.LATITUDE, M.LONGITUDE, M.NORTHING, M.EASTING, M.POINT)
ADDRESS = (M.ROAD, M.CROSS_ROAD, M.MILEPOST)
PLACING = (*WHEN, *COORDINATES, *ADDRESS, M.AREA, M.ROAD_CLASS)
SCALES = (M.SEVERITY, M.INJURY)
AGES = (M.AGE, M.DRIVER_AGE)
OF_PARTIES = (M.ROAD_USER, M.VEHICLE_TYPE, M.INVOLVES, M.PROTECTION, M.MANOEUVRE)
IDS = (M.CRASH_ID, M.ROW_ID, M.PARTY_ID, M.IDENTIFIER)
INJURY_COUNTS = (M.SLIGHTLY_INJURED, M.INJURED, M.SERIOUSLY_INJURED, M.KILLED)
OUTCOMES = (*SCALES, *INJURY_COUNTS)
