"""A year's three STATS19 tables by pandas merges and one LightGBM, stopped early and tested."""

import json
import sys
from pathlib import Path

import lightgbm
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

ID, VEHICLE = "Accident_Index", "Vehicle_Reference"
UNUSED = (
    "Severity|Attend|Reference|Index|LSOA|Road_Number|Local_Authority|OSGR|Date|Time|IMD|Home_Area"
)
NUMBERS = "Number_of|Age_of|Speed|itude|Capacity"

crashes, vehicles, casualties = (
    pd.read_csv(next(Path(sys.argv[1]).glob(f"*{name}*")), dtype={ID: str})
    for name in ("Accidents", "Vehicles", "Casualties")
)
exposed = casualties.sort_values(["Casualty_Type", "Age_of_Casualty"]).drop_duplicates(ID)
other = vehicles.merge(exposed[[ID, VEHICLE]], on=ID, suffixes=("", "_own"))
other = other[other[VEHICLE] != other[f"{VEHICLE}_own"]].drop_duplicates(ID, keep="last")
table = crashes.merge(exposed, on=ID).merge(vehicles, on=[ID, VEHICLE])
table = table.merge(other, "left", ID, suffixes=("", "_other"))

X, y = table.loc[:, ~table.columns.str.contains(UNUSED)], 3 - table["Accident_Severity"]
X = X.astype(dict.fromkeys(X.columns[~X.columns.str.contains(NUMBERS)], "category"))
X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
X, X_held, y, y_held = train_test_split(X, y, test_size=0.15, random_state=0, stratify=y)
model = lightgbm.train(
    {"objective": "multiclass", "num_class": 3, "lambda_l2": 20, "verbosity": -1},
    lightgbm.Dataset(X, y),
    2000,
    [lightgbm.Dataset(X_held, y_held)],
    callbacks=[lightgbm.early_stopping(15, verbose=False)],
)
auc = roc_auc_score(y_test > 0, 1 - model.predict(X_test)[:, 0])
print(json.dumps({"note": f"ROC-AUC {auc:.3f}"}))
