"""Logit models of what goes with severe outcomes, and their tests."""
