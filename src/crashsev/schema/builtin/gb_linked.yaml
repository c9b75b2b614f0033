base: york_linked
title: Great Britain with vehicles and casualties, 2015 and 2017
area: Great Britain
credit: Department for Transport (STATS19), Open Government Licence
files:
  - path: stats19/2015/Accidents_2015.zip
    sha256: f3d8b280c97ac6d86753f9da536e9a04660507f023eb8c3289ad9e3290a4358f
    urls:
      - https://raw.githubusercontent.com/edbeeching/MLDM_Data_Mining_UK_Traffic_Accidents/69afed3248f46402e7cf8340c16ea34f071e34cd/Accidents_2015.zip
  - path: stats19/2015/Vehicles_2015.zip
    table: vehicles
    sha256: 9b083921f695834075536dca4caaae72c6bc2991f7523e7a8b18cfaf81a9a79b
    urls:
      - https://raw.githubusercontent.com/edbeeching/MLDM_Data_Mining_UK_Traffic_Accidents/69afed3248f46402e7cf8340c16ea34f071e34cd/Vehicles_2015.zip
  - path: stats19/2015/RoadSafetyData_Casualties_2015.zip
    table: casualties
    sha256: fe57c8bbb20c7f3ef15ddf81b96f6ad3b8f9672455c9a4da0d83541bec6c9a76
    urls:
      - https://raw.githubusercontent.com/Hasnem/UKRoadSafetyData-/8a2e11e87cb5dee293f33e1f7e2ff4573c462394/zip_archive/RoadSafetyData_Casualties_2015.zip
  - path: stats19/2017/dftRoadSafetyData_Accidents_2017.zip
    sha256: 52517ab1d839cf992c262091155bcf2405fa0eb1327334193f77c3f22ab67847
    urls:
      - https://raw.githubusercontent.com/Hasnem/UKRoadSafetyData-/8a2e11e87cb5dee293f33e1f7e2ff4573c462394/zip_archive/dftRoadSafetyData_Accidents_2017.zip
  - path: stats19/2017/dftRoadSafetyData_Vehicles_2017.zip
    table: vehicles
    sha256: bf509d53a3e0db5076fa1cb5022b9658c0c3768d28136f63e61cdf116b5a056d
    urls:
      - https://raw.githubusercontent.com/Hasnem/UKRoadSafetyData-/8a2e11e87cb5dee293f33e1f7e2ff4573c462394/zip_archive/dftRoadSafetyData_Vehicles_2017.zip
  - path: stats19/2017/dftRoadSafetyData_Casualties_2017.zip
    table: casualties
    sha256: 3d6a0a809c6525a4185d6fd6fdc31d4448def766c1ba4d2d1a73efd7372be5b9
    urls:
      - https://raw.githubusercontent.com/Hasnem/UKRoadSafetyData-/8a2e11e87cb5dee293f33e1f7e2ff4573c462394/zip_archive/dftRoadSafetyData_Casualties_2017.zip
moment: []
split_by: date
borrow: null
more_inputs: {police_force: category, latitude: number, longitude: number}
