"""What a column's header suggests."""

import re


def words(header: str) -> str:
    """`CrashID_2` as `crash id 2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).casefold()


class Hint:
    def __init__(self, pattern: str) -> None:
        self.pattern = re.compile(pattern)

    def __call__(self, header: str) -> bool:
        return bool(self.pattern.search(words(header)))


_CRASH = r"(crash|accident|acc|collision|incident|report|case|event|reference)"
_NUMBER = r"(id|index|key|no|num|number|nbr|ref|reference|#)"

crash_id = Hint(rf"^(\w+ )?({_CRASH} ?(record )?{_NUMBER}|num acc|st case|crn)$")
any_id = Hint(
    rf"\b(id|uuid|guid|objectid|fid|index|unnamed \d+|column 1)\b|\w {_NUMBER}$|^{_NUMBER}$"
)
date = Hint(r"date|\b(data|datum|fecha|dt)\b")
time = Hint(r"time|\b(hora|horario|hour|hrmn|heure|uhrzeit)\b")
calendar = Hint(r"year|month|quarter|season|week|\b(ano|mes|yr|day)\b")
latitude = Hint(r"^(\w+ )?(lat|latitude?)( \w+)?$")
longitude = Hint(r"^(\w+ )?(lon|lng|long|longitude?)( \w+)?$")
northing = Hint(r"northing|^y( coord\w*)?$")
easting = Hint(r"easting|^x( coord\w*)?$")
severity = Hint(r"severity|gravi|classifica|injury")
of_person = Hint(r"casualty|person|victim|injury|occupant")
outcome = Hint(
    r"severity|injur|fatal|killed|death|deceased|adjusted|\bksi\b|kabco|hospitali[sz]|ambulance"
    r"|(taken|transported) to|(police|officer).*attend|unharmed|unhurt"
    r"|mortos|feridos|ilesos|gravi|heridos|muertos|fallecidos|lesionad|morti\b|feriti|verletzt"
)
