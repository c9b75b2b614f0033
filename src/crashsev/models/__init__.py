"""Estimators, their registry, calibration, decision rules and storage."""
