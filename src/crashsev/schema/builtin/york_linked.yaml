base: york
title: York with vehicles and casualties, 2005–2016
area: York
credit: City of York Council and Department for Transport (STATS19), Open Government Licence
files:
  - path: york/2005-2016/accidents.csv
    sha256: c0c7780a6b9140f705b0c2b980dd248acb4de7762894457b8ef8e8aca46c1ef2
    urls:
      - https://raw.githubusercontent.com/a9337435352ankitarichi/mongodb/87518acd8362ef7cea43b28a6298a6308650002c/accidents.csv
  - path: york/2005-2016/vehicles.csv
    table: vehicles
    sha256: 5a3205d51d644e8acdc7925bdcf11908f2de52a304a8aa6eabd1f5464beeeef3
    urls:
      - https://raw.githubusercontent.com/a9337435352ankitarichi/mongodb/87518acd8362ef7cea43b28a6298a6308650002c/vehicles.csv
  - path: york/2005-2016/casualties.csv
    table: casualties
    sha256: 3c9ede82a5a6b2b12e87ce6aebcca5592db0aa32b4820d400eae0d3af2e917a6
    urls:
      - https://raw.githubusercontent.com/a9337435352ankitarichi/mongodb/87518acd8362ef7cea43b28a6298a6308650002c/casualties.csv
group: [accident_index]
borrow: gb_linked
inputs:
  carriageway_hazards: category
  cyclists_hurt: number
  day_of_week: category
  first_road_class: category
  junction_control: category
  junction_detail: category
  light_conditions: category
  motorcyclists_hurt: number
  number_of_casualties: number
  number_of_vehicles: number
  oldest_casualty: number
  other_vehicle_age: number
  other_vehicle_driver_age: number
  other_vehicle_driver_sex: category
  other_vehicle_engine_cc: number
  other_vehicle_hit_off_road: category
  other_vehicle_hit_on_road: category
  other_vehicle_impact: category
  other_vehicle_junction_position: category
  other_vehicle_leaving_road: category
  other_vehicle_manoeuvre: category
  other_vehicle_skidding: category
  other_vehicle_type: category
  passengers_hurt: number
  pedestrian_crossing_human_control: category
  pedestrian_crossing_physical_facilities: category
  pedestrian_location: category
  pedestrian_movement: category
  pedestrians_hurt: number
  road_surface_conditions: category
  road_type: category
  road_user: category
  road_user_age: number
  road_user_role: category
  road_user_sex: category
  second_road_class: category
  special_conditions_at_site: category
  speed_limit: number
  time: time
  urban_or_rural_area: category
  vehicle_age: number
  vehicle_driver_age: number
  vehicle_driver_sex: category
  vehicle_engine_cc: number
  vehicle_hit_off_road: category
  vehicle_hit_on_road: category
  vehicle_impact: category
  vehicle_junction_position: category
  vehicle_leaving_road: category
  vehicle_manoeuvre: category
  vehicle_skidding: category
  vehicle_type: category
  weather_conditions: category
  youngest_casualty: number
