"""What to hold equal when a condition is judged: what comes before it, and nothing else.

The hour is a stand-in for darkness, and the type of crash a consequence of it. Holding either equal
would hide its effect.
"""

from collections.abc import Callable, Iterable

from crashsev.schema.declaration import Declaration
from crashsev.schema.meanings import AGES, Meaning

M = Meaning
_ROAD = (M.ROAD_CLASS, M.ROAD_LAYOUT, M.ROAD_MEASURE, M.JUNCTION, M.TRAFFIC_CONTROL, M.SPEED_LIMIT)
_MODES = (M.ROAD_USER, M.VEHICLE_TYPE, M.INVOLVES)
_PEOPLE = (*_MODES, *AGES, M.SEX)
# The place, the conditions and who was there; what they did; how they collided. All else is last.
_STAGES = (
    (M.AREA, M.URBAN_RURAL, *_ROAD, M.LIGHT, M.WEATHER, M.SURFACE, *_PEOPLE),
    (M.PROTECTION, M.MANOEUVRE, M.SPEED),
    (M.CRASH_TYPE,),
)
_CONSEQUENCES = {M.URBAN_RURAL: (M.AREA, *_ROAD, M.LIGHT), M.WEATHER: (M.SURFACE,)}
# Two fields of one meaning, or of one of these sets, stand in for each other if they overlap.
_KINDRED = (_MODES, AGES, (M.JUNCTION, M.TRAFFIC_CONTROL), (M.WEATHER, M.SURFACE))
_STANDS_IN = 0.25  # Their squared canonical correlation.


def stage(meaning: Meaning) -> int:
    return next((at for at, own in enumerate(_STAGES) if meaning in own), len(_STAGES))


def held_equal(
    field: str, fields: Iterable[str], d: Declaration, overlap: Callable[[str, str], float]
) -> list[str]:
    """Those of `fields` that are to be held equal. For a field with no headline, that is all."""
    own = d.meaning(field)
    kindred = {own, *(one for meanings in _KINDRED if own in meanings for one in meanings)}
    # A crash takes its worst injury, so whatever goes with more people goes with KSI.
    is_of_people = own in (*_PEOPLE, M.PROTECTION) or bool(d.column(field).summary)

    def comes_before(other: str) -> bool:
        meaning = d.meaning(other)
        if meaning in (M.CASUALTY_COUNT, M.PERSON_COUNT) or d.column(other).summary == "rows":
            return is_of_people and d.row != "person"
        if stage(meaning) > stage(own) or meaning in _CONSEQUENCES.get(own, ()):
            return False
        return meaning not in kindred or overlap(field, other) < _STANDS_IN

    return [name for name in fields if name != field and (not own.actionable or comes_before(name))]
