title: York, 2005–2018
area: York
credit: City of York Council, "Road Safety" (STATS19), Open Government Licence
files:
  - path: york/accidents.csv
    sha256: 4ee64aa6f0c456668112041679b0c04a153aeb9884c454b12b69cb620a15ca55
    urls:
      - https://raw.githubusercontent.com/narroarrow/333_a3_data/965307f994d6091c849b8ea78dc096b6f1df2016/accidents.csv
      - https://data.yorkopendata.org/dataset/c0eec478-ef19-4234-826f-8efb9563eda2/resource/aa8bcb3d-3945-4347-adc9-24d8e1d3e05c/download/accidents.csv
format: stats19
row: crash
target: accident_severity
labels:
  accident_severity: {Serious: KSI, Fatal: KSI}
order: [Slight, KSI]
ksi: KSI
# A spreadsheet has rounded this file's ids, so they identify nothing.
moment: [date, time]
date: date
coordinates: [latitude, longitude]
test_size: 0.3
resampler: undersample
inputs:
  carriageway_hazards: category
  day_of_week: category
  first_road_class: category
  junction_control: category
  junction_detail: category
  light_conditions: category
  number_of_casualties: number
  number_of_vehicles: number
  pedestrian_crossing_human_control: category
  pedestrian_crossing_physical_facilities: category
  road_surface_conditions: category
  road_type: category
  second_road_class: category
  special_conditions_at_site: category
  speed_limit: number
  urban_or_rural_area: category
  weather_conditions: category
left_out:
  did_police_officer_attend_scene_of_accident: it follows from severity
