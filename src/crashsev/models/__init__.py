"""Estimators, calibration, decision rules and storage."""
