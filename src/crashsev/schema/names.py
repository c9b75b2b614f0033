"""What a column's header or a label suggests, in the commoner languages of police data."""

import re
import unicodedata

from crashsev.io import text


def words(header: str) -> str:
    """`CrashID_2` as `crash id 2`, without accents, and without the name of a linked table."""
    plain = unicodedata.normalize("NFKD", header.rpartition(": ")[2])
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).casefold()


class Hint:
    def __init__(self, pattern: str) -> None:
        self.pattern = re.compile(pattern)

    def __call__(self, header: str) -> bool:
        return bool(self.pattern.search(words(header)))


_CRASH = (
    r"(crash|accident|acc|collision|incident|report|case|event|reference"
    r"|acc?idente|siniestro|sinistro|unfall|ongeval|expediente)"
)
_NUMBER = r"(id|index|key|no|nr|num|number|numero|nummer|nbr|ref|reference|#)"

crash_id = Hint(rf"^(\w+ )?({_CRASH} ?(record )?{_NUMBER}|{_NUMBER} (d[eao] )?{_CRASH}|crn)$")
any_id = Hint(
    rf"\b(id|uuid|guid|objectid|fid|unnamed \d+|column 1|rownames)\b|^{_NUMBER}$"
    rf"|\w (?!index){_NUMBER}$|({_CRASH}|veh\w*|unit|person|casualty|row|record) index$"
)
row_number = Hint(r"^(id|objectid|fid|index|row ?(id|names)?|unnamed \d+|column 1)$")
date = Hint(r"date|datum|日付|日時|\b(data|fecha|dt)\b")
not_the_crash_s = Hint(
    r"notif|process|report|record|regist|updat|modif|creat|enter|load|death|birth|naiss|nasc|nacim|geburt"
)
time = Hint(r"time|\b(hora|horario|hour|hrmn|heure|ora|uhrzeit|tijd|godzina)\b|時刻")
calendar = Hint(r"year|month|quarter|season|week|\b(ano|mes|yr|day|an|annee|anno|jahr|jaar)\b")
year = Hint(r"^((crash|accident|collision|u) ?)?(year|ano|an|annee|anno|jahr|jaar|rok)( acc\w*)?$")
road = Hint(
    r"^(?!.*\b(type|class|surface|cond\w*|dir\w*|no|num\w*|desc\w*|off|width|user)\b)"
    r".*\b(street|road|route|highway|br|rodovia|rua|calle|carretera|via|rue|adr|\w*strasse|straat|sitio)\b"
)
post = Hint(r"^(km|(k|ch|qu)ilomet(er|re|ro))$")
area = Hint(r"\b(suburb|town|city|borough|municip\w+|commune|gemeinde|locality|ward)\b")
latitude = Hint(r"^(\w+ )?(lat|latitud[e]?|latitudine|breite(ngrad)?|緯度)( \w+)?$")
longitude = Hint(r"^(\w+ )?(lon|lng|long|longitud[e]?|longitudine|lange(ngrad)?|経度)( \w+)?$")
northing = Hint(r"northing|^(\w+ )?y( ?co?ord\w*)?( \w+)?$")
easting = Hint(r"easting|^(\w+ )?x( ?co?ord\w*)?( \w+)?$")
weight = Hint(
    r"^((sampl\w+|survey|case|inflation|expansion) ?)?(weight|wt|wgt)$|^(rat|p)(wgt|weight)$"
)
severity = Hint(
    r"severi|\bsev\b|\bgrav|classifica|injury|\binj\b|lesi[oa]|schwere|folge|ernst|afloop"
)
of_person = Hint(r"casualty|person|victim|injury|\binj\b|occupant|usager")
quantity = Hint(
    r"\b(age|edad|idade|eta|alter|leeftijd|speed|velocid\w+|vitesse|\w*geschwindigkeit|\w*limite?"
    r"|count|total|num|anzahl|nombre|aantal|cant|cantidad|qtd|quantidade|lanes?|cnt|km|mph|kmh"
    r"|width|length|height|distance|volume|traffic|aadt|capacity|hour|hora|month|year\w*|yr|ano|an"
    r"|annee|anno|jahr|veiculos|vehiculos|vehicles|pessoas|persons|people|occupants)\b"
    r"|^(number|no|numero|nb) |^age"
)
code = Hint(
    r"\b(code|cod|codigo|cd|type|typ|tipo|class|zip|postcode|postal|plz|cep|beat|district|precinct"
    r"|ward|county|region|route|br|municip\w+|commune|\w*kreis|\w*gemeinde)\b"
    r"|road (no|number)|day (of )?week"
)
road_user = Hint(r"pedest|cycl|fussg|radf|peat|pieton|pedon|cicl|voetg|fiets|helm|\bpeds\b")
_follows = Hint(
    r"severity|injur|fatal|\bfats\b|killed|death|\bdead\b|deceased|\bksi\b|kabco|unharmed|unhurt"
    r"|adjusted (serious|slight)|\b(n?iss|ais|max ais|gcs|triage|ems|doa)\b|^mais\b|trauma"
    r"|hospital|ambulance|medical|coroner|autops|extricat|airlift|(taken|transported) to"
    r"|krankenhaus|rettungs|hopital|ospedal|ziekenhuis|szpital|ambulan[cz]"
    r"|(police|officer).*attend|report type|(photos?|statements?) taken"
    r"|\b(alc\w*|drugs?|bac|blood|breath) (test|res)"
    r"|mortos|feridos|ilesos|ignorados|\bgravit[ae]|graved|gravidade|heridos|muertos|fallecidos"
    r"|lesionad|morti\b|feriti|verletzt|getotet|\btues?\b|blesse|\branni\b|zabici"
)
_of_the_place = Hint(
    r"dist(an\w+)?\b|entfernung|near|proximity|\b(km|miles|zone|area|station|street|density|catchment)\b"
    r"|previous|prior|\bpast\b|histor|last year"
)


def outcome(header: str) -> bool:
    """Whether it follows from the crash's severity, as a hospital does, but not its distance."""
    return _follows(header) and not _of_the_place(header)


WEEKDAY_HEADER = re.compile(r"^day$|day.*week|weekday|dia.*semana|wochentag")


INJURY_LABEL = re.compile(r"injur|fatal|killed|deceased|\bdead\b|verletzt|ferid|herid|blessé", re.I)


# These run past their training range with the mere passing of time.
CALENDAR_HEADER = re.compile(
    r"(?i)year|month|\(hour\)|(?<![a-z])(yr|day|a[nñ]o|an|ann[eéo]e?|jahr|mes|mois)(?![a-z])"
)


# The inputs that somebody could act on at one place.
SITE_CONDITION_HEADER = re.compile(
    r"(?i)^road.user$|(casualty|pedestrian|person|unit).(type|class)|^(type.of.vehicle|vehicle.type)$"
    r"|(?<![a-z])light|daynight|fase.dia|weather|surface.cond|moisture|meteo"
    r"|(collision|crash).type|tipo.acidente|causa|contribut.*(cause|1)$|dui"
    r"|unfall(art|typ)|ursache|(?<![a-z])licht|wetter|witterung|illumin|lumi[eè]re|tipo.accidente"
)
ORDINARY_LABEL = re.compile(
    rf"(?i){text.MISSING}|unknown|unspecified|^other|^day(light)?$|^dry$|^fine|^clear"
    r"|^tag|^trocken|^plen[oa] d[ií]a|^plein jour|^giorno|^diurn"
)


PERSON_AGE_HEADER = re.compile(
    r"(?i)^(?!.*(age.of.veh|vehicle.age)).*((?<![a-z])(age|idade|edad|alter)(?![a-z])|est.casualty)"
)
# How each weekday's name starts, in the commoner languages.
WEEKDAY_LABELS = [
    *(
        "mon|seg|lun|maa",
        "tue|ter|mar[td]|di[en]",
        "wed|qua|mi[eét]|mer|woe",
        "thu|qui|jue|jeu|gio|don",
    ),
    *("fr[ie]|sex|vie|ven|vri", "sat|s[aá][bm]|zat", "sun|dom|dim|son|zon"),
]
# Headers that stand for each aspect, the better ones first.
ASPECTS = {
    "Road user": (
        "^road.user$",
        "(casualty|pedestrian|person).type|^per.typ$|^catu$",
        "casualty.class",
        "^(vehicle.type|type.of.vehicle)",
    ),
    "Age": ("road.user", "^age|casualty", "driver", ""),
    "Light": ("(?<![a-z])light|fase.dia|daynight|^lgt.cond$|^lum$",),
    "Urban or rural": ("urban|rural|uso.solo|^area$|^rur.urb$",),
}


VAGUE_LABEL = re.compile(r"(?i)^(others?|outr[oa]s|otros?)$|unspecified")
road_class = Hint(r"road class$")


KINDS_OF_ROAD = 15  # A road column with no more levels holds kinds of road, and not their names.
