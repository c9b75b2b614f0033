# As the DBS-Adam paper's first two experiments have it, with "unknown" as a class.
base: addis_casualty
title: Addis Ababa, casualty severity in four classes
order: [Unknown, Slight, Serious, Fatal]
