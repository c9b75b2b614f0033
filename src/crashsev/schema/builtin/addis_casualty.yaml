# The DBS-Adam paper's rows, inputs and target. That target has almost no link to the rest of the row.
base: addis
title: Addis Ababa, casualty severity
target: Casualty_severity
require: [Type_of_vehicle, Road_allignment, Vehicle_movement]
inputs:
  Age_band_of_driver: category
  Day_of_week: category
  Number_of_casualties: number
  Number_of_vehicles_involved: number
  Road_allignment: category
  Time: time
  Type_of_vehicle: category
  Vehicle_movement: category
  Weather_conditions: category
left_out:
  Accident_severity: it is an outcome of the crash
