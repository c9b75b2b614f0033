"""Splitting, encoding, selecting and resampling rows for a model."""
