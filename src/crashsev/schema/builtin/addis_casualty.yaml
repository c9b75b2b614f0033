# The DBS-Adam paper's rows, inputs and target. That target has almost no link to the rest of the row.
base: addis
title: Addis Ababa, casualty severity
target: Casualty_severity
require: [Type_of_vehicle, Road_allignment, Vehicle_movement]
inputs:
  Time: time
  Type_of_vehicle: category
  Road_allignment: category
  Vehicle_movement: category
  Day_of_week: category
  Age_band_of_driver: category
  Weather_conditions: category
  Number_of_vehicles_involved: number
  Number_of_casualties: number
left_out:
  Accident_severity: it is an outcome of the crash
