"""Errors, validation, progress and parallel work, which every layer uses."""
