"""Metrics, intervals, significance and explanations."""
