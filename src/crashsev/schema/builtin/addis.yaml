title: Addis Ababa, 2017–2020
area: Addis Ababa
credit: >-
  Tarikwa Tesfa Bedane, road traffic accident records of Addis Ababa, Mendeley Data xytv86278f
  version 1 (CC BY 4.0 is stated for version 2)
files:
  - path: addis/RTA Dataset.csv
    sha256: 975716a9e7014e5f49eaca3cf7ba282f3fa7a36db3a30fca79d7cb42e06df053
    mendeley: https://data.mendeley.com/public-api/datasets/xytv86278f/files?folder_id=root&version=1
    urls:
      - https://raw.githubusercontent.com/kiriyaasakthi/Road-accident-severity/e396b093d56f22651a7e8930adb769c7dc961e6f/RTA%20Dataset.csv.zip
row: vehicle
target: Accident_severity
order: [Slight, Serious, Fatal]
ksi: Serious
# There is no crash id, and some crashes recur further down the file. A group may hold several.
moment: [Day_of_week, Time]
test_size: 0.2
resampler: smote_enn
inputs:
  Age_band_of_casualty: category
  Age_band_of_driver: category
  Area_accident_occured: category
  Casualty_class: category
  Cause_of_accident: category
  Day_of_week: category
  Defect_of_vehicle: category
  Driving_experience: category
  Educational_level: category
  Fitness_of_casuality: category
  Lanes_or_Medians: category
  Light_conditions: category
  Number_of_casualties: number
  Number_of_vehicles_involved: number
  Owner_of_vehicle: category
  Pedestrian_movement: category
  Road_allignment: category
  Road_surface_conditions: category
  Road_surface_type: category
  Service_year_of_vehicle: category
  Sex_of_casualty: category
  Sex_of_driver: category
  Time: time
  Type_of_collision: category
  Type_of_vehicle: category
  Types_of_Junction: category
  Vehicle_driver_relation: category
  Vehicle_movement: category
  Weather_conditions: category
  Work_of_casuality: category
left_out:
  Casualty_severity: it is an outcome of the crash
labels:
  Accident_severity: {Slight Injury: Slight, Serious Injury: Serious, Fatal injury: Fatal}
  Casualty_severity: {na: Unknown, "3": Slight, "2": Serious, "1": Fatal}
  Type_of_vehicle:
    Lorry (41?100Q): Lorry (41–100Q)
    Lorry (11?40Q): Lorry (11–40Q)
    Public (13?45 seats): Public (13–45 seats)
  Defect_of_vehicle: {"5": Defect 5, "7": Defect 7}
  Area_accident_occured: {Rural village areasOffice areas: Rural village or office areas}
  Road_allignment: {Tangent road with mountainous terrain and: Tangent road with mountainous terrain}
  Casualty_class: {na: Not recorded}
  Sex_of_casualty: {na: Not recorded}
  Age_band_of_casualty: {na: Not recorded, "5": Unknown}
  Fitness_of_casuality: {NormalNormal: Normal}
  Pedestrian_movement:
    ? Crossing from nearside - masked by parked or statioNot a Pedestrianry vehicle
    : Crossing from nearside - masked by parked or stationary vehicle
    ? Crossing from offside - masked by parked or statioNot a Pedestrianry vehicle
    : Crossing from offside - masked by parked or stationary vehicle
    ? In carriageway, statioNot a Pedestrianry - not crossing (standing or playing)
    : In carriageway, stationary - not crossing (standing or playing)
    ? In carriageway, statioNot a Pedestrianry - not crossing (standing or playing) - masked by parked or statioNot a Pedestrianry vehicle
    : In carriageway, stationary - not crossing (standing or playing) - masked by parked or stationary vehicle
