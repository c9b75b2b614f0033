"""AutoGluon's default preset on `train.csv`, scored on `test.csv`. Runs in its own environment."""

import json
import sys
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn.metrics import f1_score, roc_auc_score

folder = Path(sys.argv[1])
train, test = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "test.csv")
predictor = TabularPredictor(label="y", path=folder / "autogluon", verbosity=0).fit(train)
f1 = f1_score(test["y"], predictor.predict(test), average="macro")
auc = roc_auc_score(test["y"] > 0, 1 - predictor.predict_proba(test)[0])
print(json.dumps({"note": f"macro-F1 {f1:.3f}, ROC-AUC {auc:.3f}"}))
