# The real sources beyond the built-in data sets: each one's file in the mirror, `fit`'s options for
# it, and its columns that are known only later. Those are model-labelled, from the publishers'
# descriptions and the columns' own values. Every other column counts as honest.
# New York has 16 fatal crashes and Chicago's sample 4 KSI ones, so those two are judged on injury.

addis_file:
  title: Addis Ababa, every column
  path: addis/RTA Dataset.csv
  leaks: [Casualty_severity]
barranquilla:
  title: Barranquilla
  path: other/barranquilla.csv.gz
  leaks: [CANT_HERIDOS_EN _SITIO_ACCIDENTE, CANT_MUERTOS_EN _SITIO_ACCIDENTE]
brazil:
  title: Brazil's federal roads
  path: other/brazil_prf_datatran2020.zip
  leaks: [mortos, feridos_leves, feridos_graves, feridos, ilesos, ignorados]
chicago:
  title: Chicago
  path: other/chicago_sample.csv.gz
  options: {ksi: "REPORTED, NOT EVIDENT"}
  leaks:
    - INJURIES_TOTAL
    - INJURIES_FATAL
    - INJURIES_INCAPACITATING
    - INJURIES_NON_INCAPACITATING
    - INJURIES_REPORTED_NOT_EVIDENT
    - INJURIES_NO_INDICATION
    - INJURIES_UNKNOWN
    - CRASH_TYPE
    - REPORT_TYPE
    - PHOTOS_TAKEN_I
    - STATEMENTS_TAKEN_I
    - DAMAGE
    - DATE_POLICE_NOTIFIED
fars:
  title: Puerto Rico (FARS)
  path: other/fars_2015_puerto_rico.zip
france:
  title: France
  path: other/france_usagers_2022.csv.gz
leeds:
  title: Leeds
  path: other/leeds_2009.csv
montgomery:
  title: Montgomery County
  path: other/montgomery_non_motorists.csv
  leaks: [ACRS Report Type]
nass:
  title: United States (NASS CDS)
  path: other/nass_cds.csv.gz
  options: {target: injSeverity, order: [0, 1, 2, 3, 4], ksi: 3, weight: weight}
  leaks: [dead]
new_york:
  title: New York City
  path: other/new_york_2023_01.csv.gz
  options:
    count: {Injury: NUMBER OF PERSONS INJURED, Fatal: NUMBER OF PERSONS KILLED}
    ksi: Injury
  leaks:
    - NUMBER OF PEDESTRIANS INJURED
    - NUMBER OF PEDESTRIANS KILLED
    - NUMBER OF CYCLIST INJURED
    - NUMBER OF CYCLIST KILLED
    - NUMBER OF MOTORIST INJURED
    - NUMBER OF MOTORIST KILLED
south_australia:
  title: South Australia, by crash
  path: other/south_australia_2019.zip
  # Only a crash with an injury has casualties at all.
  leaks: [Total Cas, Total Fats, Total SI, Total MI, "Units: No Of Cas", "Casualty: "]
south_australia_people:
  title: South Australia, by casualty
  path: other/south_australia_2019.zip
  options:
    target: Injury Extent
    order: [By Private, Treated at Hospital, Admitted to Hospital, Fatal]
  leaks:
    [Hospital, "Crash: Total Fats", "Crash: Total SI", "Crash: Total MI", "Crash: CSEF Severity"]
