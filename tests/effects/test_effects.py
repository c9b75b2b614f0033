import calendar
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from statsmodels.api import Logit, add_constant
from statsmodels.miscmodels.ordinal_model import OrderedModel

from crashsev.effects.conditions import headlines, ranked
from crashsev.effects.tables import effects
from crashsev.effects.terms import choose
from crashsev.evaluation.levels import banded
from crashsev.io.columns import Categories
from crashsev.schema.declaration import builtin
from crashsev.studies.fits.planted_effects import EFFECTS, top_findings
from crashsev.studies.fits.simulations import covered_effects
from helpers import opened, shuffle_labels, simulate, town


@pytest.mark.slow
def test_the_intervals_cover_the_planted_effects_at_their_stated_rate():
    runs = [covered_effects(simulate(5000, seed)) for seed in range(60)]
    covered = [hit for run in runs for hit in run.values()]
    assert len(covered) > 500
    assert 0.92 < np.mean(covered) < 0.98


def test_with_one_factor_the_change_in_risk_is_near_the_difference_of_two_rates(crashes):
    rows = replace(
        crashes, inputs={"area": crashes.inputs["area"]}, y=crashes.is_ksi * 1, groups=crashes.row
    )
    (term,) = effects(rows)["odds_ratios"].itertuples()
    rural, urban = (rows.y[rows.inputs["area"].codes == code] for code in (0, 1))
    assert (term.level, term.reference) == ("Rural", "Urban")
    assert (term.rate, term.reference_rate) == (rural.mean(), urban.mean())
    odds = rural.mean() / (1 - rural.mean()) / (urban.mean() / (1 - urban.mean()))
    assert term.unshrunk_odds_ratio == pytest.approx(odds, rel=1e-4)
    assert 0.8 < term.effect / (rural.mean() - urban.mean()) < 1
    error = np.sqrt(rural.var() / len(rural) + urban.var() / len(urban))
    assert term.effect_high - term.effect == pytest.approx(1.96 * error, rel=0.3)


def test_a_factor_that_acts_at_one_step_only_fails_proportional_odds():
    data = simulate(30_000)
    chance = np.random.default_rng(1).random(data.groups.max() + 1)[data.groups]
    flag = Categories((chance < np.array([0.3, 0.2, 0.8])[data.y]) * 1, ("No", "Yes"))
    assert (effects(data)["proportional_odds"]["p_holm"] > 0.05).all()
    rows = replace(data, inputs={"flag": flag, "sex": data.inputs["driver_sex"]})
    tables = effects(rows)
    assert tables["odds_ratios"].set_index("field")["proportional"].to_dict() == {
        "flag": False,
        "sex": True,
    }
    x, female = flag.codes, data.inputs["driver_sex"].codes == 0

    def cost(params):
        up_to = expit(params[3:] - np.outer(x, params[:2]) - params[2] * female[:, None])
        return -np.log(np.diff(up_to, prepend=0, append=1)[np.arange(len(x)), data.y]).mean()

    best = minimize(
        cost, [0, 0, 0, 1, 4], method="Nelder-Mead", tol=1e-8, options={"maxiter": 5000}
    )
    fitted = [*tables["coefficients"]["coefficient"], *tables["cut_points"]["cut"]]
    np.testing.assert_allclose(fitted, best.x, atol=2e-3)
    assert tables["coefficients"]["cut"].tolist() == ["Serious", "Fatal", "all"]
    (term,) = tables["odds_ratios"].query("field == 'flag'").itertuples()
    assert term.unshrunk_odds_ratio == pytest.approx(np.exp(best.x[0]), rel=0.01)


def test_the_tables_for_papers_agree_with_statsmodels():
    rows = simulate(4000, 3)
    tables, terms = effects(rows), choose(rows)[0]
    X = pd.DataFrame({i: term.column.astype(float) for i, term in enumerate(terms)})
    model = OrderedModel(rows.y, X, distr="logit")
    # Its steps are slow, so it starts near the peak. It still has to find that for itself.
    low, high = tables["cut_points"]["cut"]
    start = np.round([*tables["coefficients"]["coefficient"], low, np.log(high - low)], 2)
    theirs = model.fit(start, method="newton", disp=False)
    ours, k = tables["coefficients"], len(terms)
    np.testing.assert_allclose(ours["coefficient"], theirs.params[:k], atol=1e-3)
    cuts = model.transform_threshold_params(theirs.params)[1:-1]
    np.testing.assert_allclose(tables["cut_points"]["cut"], cuts, atol=1e-3)
    scores = pd.DataFrame(model.score_obs(theirs.params.to_numpy())).groupby(rows.groups).sum()
    errors = np.linalg.norm(scores.to_numpy() @ theirs.cov_params().to_numpy(), axis=0)
    np.testing.assert_allclose(ours["error"], errors[:k], rtol=0.01)
    (fit,) = tables["fit_statistics"].itertuples()
    expected = theirs.llf, theirs.llnull, theirs.prsquared, theirs.aic, theirs.bic
    found = fit.log_likelihood, fit.null_log_likelihood, fit.mcfadden_r2, fit.aic, fit.bic
    np.testing.assert_allclose(found, expected, rtol=1e-4)

    (j,) = (i for i, term in enumerate(terms) if term.field == "area")
    on, off = (theirs.predict(X.replace({j: {0: v, 1: v}})).mean() for v in (1, 0))
    by_class = tables["marginal_effects"].query("field == 'area'")
    np.testing.assert_allclose(by_class["effect"], on - off, atol=1e-4)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": rows.groups}}
    (area,) = tables["odds_ratios"].query("field == 'area'").itertuples()
    used = [
        i for i, term in enumerate(terms) if term.field in ("area", *area.held_equal.split("; "))
    ]
    logit = Logit(rows.is_ksi, add_constant(X[used])).fit(disp=False, **clustered)
    assert area.unshrunk_odds_ratio == pytest.approx(np.exp(logit.params[j]), rel=1e-3)
    assert area.p == pytest.approx(logit.pvalues[j], rel=0.1)


def test_of_two_fields_that_tell_the_same_one_is_kept(crashes):
    user, rng = crashes.inputs["road_user"], np.random.default_rng(0)
    rides = (user.codes == user.labels.index("Motorcyclist")) ^ (rng.random(len(crashes)) < 0.004)
    vehicle = Categories(rides * rng.integers(1, 4, len(crashes)), ("Car", "Small", "Mid", "Large"))
    tables = effects(replace(crashes, inputs=crashes.inputs | {"vehicle": vehicle}))
    assert "'road_user'" in dict(tables["fields_left_out"].to_numpy())["vehicle"]
    pd.testing.assert_frame_equal(tables["odds_ratios"], effects(crashes)["odds_ratios"])


def test_a_number_that_bends_is_banded_and_a_straight_one_is_not():
    data = simulate(20_000)
    rng = np.random.default_rng(0)
    alone = rng.random(len(data))[data.groups] < np.where(data.is_ksi, 0.4, 0.2)
    count = np.where(alone, 1, rng.integers(2, 6, len(data))[data.groups]).astype(np.float32)
    found = effects(replace(data, inputs=data.inputs | {"count": count}))["odds_ratios"]
    assert found.query("field == 'speed_limit'")["level"].tolist() == ["per 10 more"]
    assert not found.query("field == 'count'")["level"].str.contains("per").any()


def test_no_level_is_folded_into_the_baseline_or_hidden_for_being_uncommon():
    data = simulate(20_000)
    rng, labels = np.random.default_rng(0), tuple(f"State {n:02}" for n in range(30))
    state = rng.choice(
        28, len(data), p=np.arange(28, 0, -1) ** 0.5 / (np.arange(1, 29) ** 0.5).sum()
    )
    state[rng.random(len(data)) < np.where(data.is_ksi, 0.012, 0.002)] = 28
    state[:5] = 29
    found = effects(replace(data, inputs={"state": Categories(state, labels)}))["odds_ratios"]
    assert found.query("finding")["level"].tolist() == ["State 28"]
    assert set(found["reference_rows"]) == {np.bincount(state).max()}


@pytest.mark.slow
def test_noise_is_seldom_marked_as_a_finding():
    tables = (effects(shuffle_labels(simulate(3000, seed)))["odds_ratios"] for seed in range(30))
    assert np.mean([table["finding"].any() for table in tables]) <= 0.15


def test_weekdays_ages_and_units_read_naturally():
    days = ("Friday", "Monday", "Saturday", "Sunday", "Thursday", "Tuesday", "Unknown", "Wednesday")
    ordered = banded("day", Categories(np.arange(8), days), builtin("york"))
    assert ordered.labels == (*calendar.day_name, "Unknown")
    assert [ordered.labels[code] for code in ordered.codes] == list(days)
    limits = banded(
        "speed_limit", np.repeat([30.0, 40, 60, 70], [500, 200, 200, 2]), builtin("york")
    )
    assert limits.labels == ("30 mph", "40 mph", "60 mph or more", "Unknown")
    usual = np.repeat([10.0, 15, 20, 25, 40, 50, 60, 70, 80, 100, 110], [3] * 4 + [200] * 7)
    assert banded("limit", usual, builtin("york")).labels[2:7] == ("60", "70", "80", "100", "110")


def test_a_mark_that_is_otherwise_blank_is_compared_with_the_blank(crashes):
    marked = np.random.default_rng(0).random(len(crashes)) < np.where(crashes.is_ksi, 0.2, 0.05)
    found = effects(replace(crashes, inputs={"DUI": Categories(marked * 1, ("Unknown", "Y"))}))
    (term,) = found["odds_ratios"].query("finding").itertuples()
    assert (term.level, term.reference, term.effect > 0) == ("Y", "Not marked", True)


@pytest.mark.parametrize("blank", ["Unknown", "Not known", "No other vehicle"])
def test_fields_that_are_only_blank_together_are_both_kept(blank):
    data, rng = simulate(8000), np.random.default_rng(0)
    is_blank = rng.random(len(data)) < 0.4
    inputs = {
        name: Categories(np.where(is_blank, 2, rng.integers(2, size=len(data))), (*"xy", blank))
        for name in ("sex", "type")
    }
    terms, left_out, _ = choose(replace(data, inputs=inputs))
    assert not left_out
    assert {term.reference for term in terms} <= {"x", "y"}


def test_a_field_that_applies_at_one_level_of_another_gives_way_to_it():
    data, rng = simulate(8000), np.random.default_rng(0)
    is_alone = rng.random(len(data)) < 0.3
    other = np.where(is_alone, 2, rng.integers(2, size=len(data)))
    inputs = {
        "other": Categories(other, ("Car", "Lorry", "No other vehicle")),
        "vehicles": Categories(is_alone * 1, ("Several", "One")),
    }
    left_out = choose(replace(data, inputs=inputs))[1]
    assert left_out == {"other": "where it applies follows from 'vehicles'"}


def test_an_effect_that_the_plain_counts_contradict_is_marked():
    """Lamps lower the risk, but are mostly on fast roads."""
    rng = np.random.default_rng(0)
    rows = simulate(20_000)
    fast = rng.random(len(rows)) < 0.4
    lit = rng.random(len(rows)) < np.where(fast, 0.7, 0.1)
    y = (rng.random(len(rows)) < expit(-2.5 + 2.5 * fast - 0.6 * lit)) * 1
    inputs = {"speed_limit": fast, "light": lit}
    inputs = {name: Categories(flag * 1, ("No", "Yes")) for name, flag in inputs.items()}
    found = ranked(effects(replace(rows, inputs=inputs, y=y, groups=rows.row))["odds_ratios"])
    assert dict(zip(found["field"], found["against_the_counts"])) == {
        "speed_limit": False,
        "light": True,
    }


def conditions_of(rows):
    data = opened(rows).data
    return effects(data)["odds_ratios"], data


def with_risk(rows, log_odds, seed=1):
    is_ksi = np.random.default_rng(seed).logistic(size=len(rows)) < log_odds
    return rows.assign(severity=np.where(is_ksi, "Serious", "Slight"))


def test_the_largest_findings_are_true_to_size_and_their_intervals_hold():
    runs = (top_findings(way, seed) for way in EFFECTS for seed in range(1000, 1010))
    found = pd.DataFrame(row for run in runs for row in run)
    assert found["unshrunk"].sum() / found["true"].sum() > 1.15
    assert found["reported"].sum() / found["true"].sum() == pytest.approx(1, abs=0.1)
    assert found["covered"].mean() > 0.88


def test_neither_the_hour_nor_the_type_of_crash_hides_the_effect_of_darkness():
    rows, rng = town(6000), np.random.default_rng(2)
    hour = rows["time"].str[:2].astype(int)
    dark = ((hour < 6) | (hour > 17)) ^ (rng.random(6000) < 0.03)
    off_the_road = rng.random(6000) < np.where(dark, 0.6, 0.1)
    rows["light"] = np.where(dark, "Dark", "Daylight")
    rows["crash_type"] = np.where(off_the_road, "Ran off the road", "Rear end")
    table, _ = conditions_of(with_risk(rows, -2 + 1.2 * off_the_road))
    (light,) = table.query("field == 'light'").itertuples()
    assert light.finding
    assert light.effect == pytest.approx(light.rate - light.reference_rate, rel=0.1)
    assert "light" in table.query("field == 'crash_type'")["held_equal"].item()


def test_counts_tests_and_unrecognised_fields_make_no_headline():
    rows, rng = town(6000), np.random.default_rng(2)
    rows["number_of_casualties"] = 1 + rng.poisson(0.6, 6000)
    rows["VAR_9"], rows["alcohol"] = rng.choice(["Yes", "No", "No"], (2, 6000))
    risk = 0.7 * rows["number_of_casualties"] + 0.5 * (rows["light"] == "Dark") - 3.5
    table, data = conditions_of(
        with_risk(rows, risk + 0.7 * (rows[["VAR_9", "alcohol"]] == "Yes").sum(axis=1))
    )
    assert [row["field"] for row in headlines(table, data)] == ["light"]
    assert {"VAR_9", "number_of_casualties"} <= set(table.query("finding")["field"])
    assert not table.query("field == 'alcohol'")["finding"].any()
    found = table.query("finding")
    assert (np.log(found[["low", "high"]]).mul(found["effect"], axis=0) > 0).all(axis=None)


def test_what_only_goes_with_more_casualties_makes_no_headline():
    """Each person has the same risk, and the oldest of many is older."""
    rows, rng = town(6000), np.random.default_rng(2)
    rows["number_of_casualties"] = people = rng.choice([1, 2, 5], 6000)
    rows["age"] = [rng.integers(17, 90, n).max() for n in people]
    rows["severity"] = np.where(rng.binomial(people, 0.1) > 0, "Serious", "Slight")
    assert headlines(*conditions_of(rows)) == []
