"""Estimators, their training, calibration, decision rules, storage and use on new rows."""
