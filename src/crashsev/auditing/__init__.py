"""Leaks, duplicates and drift."""
