"""The steps that fit models. The stages, `fit` and the studies all call these."""
