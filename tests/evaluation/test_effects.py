from dataclasses import replace

import numpy as np
import pytest

from crashsev.datasets.dataset import Categories
from crashsev.evaluation.effects import effects
from crashsev.studies.fits.coverage import covered_effects
from helpers import simulate


def test_the_intervals_cover_the_planted_effects_at_their_stated_rate():
    runs = [covered_effects(simulate(5000, seed)) for seed in range(60)]
    covered = [hit for run in runs for hit in run.values()]
    assert len(covered) > 500
    assert 0.92 < np.mean(covered) < 0.98


def test_with_one_factor_the_marginal_effect_is_the_difference_of_two_rates(crashes):
    rows = replace(
        crashes, inputs={"area": crashes.inputs["area"]}, y=crashes.is_ksi * 1, groups=crashes.row
    )
    (term,) = effects(rows)[0].itertuples()
    rural, urban = (rows.y[rows.inputs["area"].codes == code] for code in (0, 1))
    assert (term.level, term.reference) == ("Rural", "Urban")
    assert term.effect == pytest.approx(rural.mean() - urban.mean(), abs=1e-4)
    error = np.sqrt(rural.var() / len(rural) + urban.var() / len(urban))
    assert term.effect_high - term.effect == pytest.approx(1.96 * error, rel=0.01)


def test_a_factor_that_acts_at_one_step_only_fails_proportional_odds():
    data = simulate(30_000)
    chance = np.random.default_rng(1).random(data.groups.max() + 1)[data.groups]
    flag = Categories((chance < np.array([0.3, 0.2, 0.8])[data.y]) * 1, ("No", "Yes"))
    assert (effects(data)[1]["p_holm"] > 0.05).all()
    check = effects(replace(data, inputs=data.inputs | {"flag": flag}))[1]
    worst = check.nsmallest(1, "p").iloc[0]
    assert worst["field"] == "flag"
    assert worst["p_holm"] < 1e-6


def test_a_repeated_column_is_left_out(crashes):
    found, _ = effects(replace(crashes, inputs=crashes.inputs | {"twin": crashes.inputs["area"]}))
    assert {"area", "twin"} & set(found["field"]) == {"area"}
