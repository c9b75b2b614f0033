"""`crashsev.logit` and `crashsev logit`, against statsmodels, xlogit and planted truths."""

import re
import runpy
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, ndtr
from statsmodels.miscmodels.ordinal_model import OrderedModel

import crashsev
from crashsev.studies.fits.planted_logits import CLASSES, FORMULA, planted, promises_kept
from crashsev.support.errors import InputError
from helpers import ROOT, cli, town

TERMS = "speed * dark + age + I(age ** 2) + road"
FULL = f"{FORMULA} + speed:dark"


@pytest.fixture(scope="module")
def rows():
    frame, rng = planted("ordered", 1500, 0)[0], np.random.default_rng(1)
    frame["road"], frame["crash"] = (
        rng.choice(["Urban", "Rural", "Motorway"], 1500),
        frame.index // 3,
    )
    frame["y"] = frame["severity"].map(CLASSES.index)
    return frame.assign(ksi=(frame["y"] > 0) * 1, year=2010 + frame["period"])


def agree(ours, theirs):
    np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs), rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("groups", [None, "crash"])
def test_a_plain_binary_logit_is_that_of_statsmodels(rows, groups):
    ours = crashsev.logit(rows, f"severity ~ {TERMS} + year", groups=groups)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": rows["crash"]}} if groups else {}
    theirs = smf.logit(f"ksi ~ {TERMS} + year", rows).fit(disp=False, **clustered)
    names = theirs.params.index
    for figure in ("params", "bse", "pvalues"):
        agree(getattr(ours, figure)[names], getattr(theirs, figure))
    agree(ours.conf_int().loc[names[1:]], theirs.conf_int()[1:])
    for figure in ("llf", "aic", "bic", "prsquared", "nobs", "llnull"):
        agree(getattr(ours, figure), getattr(theirs, figure))
    agree(ours.predict(rows)["KSI"], theirs.predict(rows))


def test_marginal_effects_are_those_of_statsmodels(rows):
    ours = crashsev.logit(rows, "ksi ~ speed + dark").marginal_effects().query("`class` == '1'")
    theirs = smf.logit("ksi ~ speed + dark", rows).fit(disp=False).get_margeff(dummy=True)
    agree(ours[["effect", "error"]].T, [theirs.margeff, theirs.margeff_se])


def test_a_variable_s_marginal_effect_goes_through_all_its_terms(rows):
    result = crashsev.logit(rows, f"severity ~ {TERMS}", kind="multinomial", random="Fatal: speed")
    found = result.marginal_effects().groupby("term")["effect"].agg(list)

    def change(**sides):
        ((name, (low, high)),) = sides.items()
        return (
            result.predict(rows.assign(**{name: high})) - result.predict(rows.assign(**{name: low}))
        ).mean()

    agree(found["road[T.Urban]"], change(road=("Motorway", "Urban")))
    agree(found["dark"], change(dark=(0, 1)))
    for name in ("age", "speed"):
        agree(found[name], change(**{name: (rows[name] - 0.005, rows[name] + 0.005)}) / 0.01)


def test_a_plain_multinomial_logit_is_that_of_statsmodels(rows):
    ours = crashsev.logit(rows, f"severity ~ {TERMS}", kind="multinomial")
    theirs = smf.mnlogit(f"y ~ {TERMS}", rows).fit(disp=False)
    names = [f"{label}: {term}" for term in theirs.params.index for label in CLASSES[1:]]
    agree([ours.params[names], ours.bse[names]], [theirs.params, theirs.bse])
    agree(ours.llf, theirs.llf)


def test_a_plain_ordered_logit_is_that_of_statsmodels(rows):
    ours = crashsev.logit(rows, "y ~ speed + dark", kind="ordered", order=[0, 1, 2])
    model = OrderedModel(rows["y"], rows[["speed", "dark"]], distr="logit")
    theirs = model.fit(method="newton", disp=False)
    agree(ours.params, [*theirs.params[:2], *model.transform_threshold_params(theirs.params)[1:-1]])
    agree([*ours.bse[:3], ours.llf], [*theirs.bse[:3], theirs.llf])


def test_weights_count_as_repeated_rows_but_errors_are_the_sample_s(rows):
    weighted = rows.assign(w=1 + 3 * (rows["y"] == 0))
    ours = crashsev.logit(weighted, FULL, random="speed", weight="w")
    repeated = weighted.loc[weighted.index.repeat(weighted["w"])].reset_index(names="row")
    theirs = crashsev.logit(repeated, FULL, random="speed", groups="row")
    agree(ours.params, theirs.params)
    np.testing.assert_allclose(ours.bse, theirs.bse, rtol=0.005)


@pytest.mark.parametrize(
    ("kind", "n_random"), [("binary", 2), pytest.param("multinomial", 2, marks=pytest.mark.slow)]
)
def test_estimates_are_xlogit_s_within_its_simulation_error(kind, n_random, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "benchmarks"), *sys.path])
    bench = runpy.run_path(str(ROOT / "benchmarks/logits.py"))
    X, y, random = bench["crashes"](kind, n_random, 1500)
    theirs = bench["xlogit_fit"](X[:, :4], y, random, draws=1000)
    frame = pd.DataFrame(X[:, :4]).add_prefix("x").assign(y=np.array(CLASSES)[y], one=1.0)
    named = [f"{CLASSES[a + 1]}: " * (kind == "multinomial") + f"x{term}" for a, term in random]
    ours = crashsev.logit(frame, "y ~ 0 + x0 + x1 + x2 + x3 + one", kind=kind, random=named)
    expected = np.append(theirs.coeff_[:-n_random], np.abs(theirs.coeff_[-n_random:]))
    near = (0.1 * ours.bse).mask(ours.params == 0, 0.05)  # A deviation of 0 has no error.
    assert (np.abs(ours.params - expected) < near).all()
    assert ours.llf == pytest.approx(theirs.loglikelihood, abs=0.2)


def test_every_kind_of_heterogeneity_is_recovered():
    rng, n = np.random.default_rng(0), 12_000
    frame = pd.DataFrame({"a": 1.5 * rng.normal(size=n), "b": 1.5 * rng.normal(size=n)})
    frame = frame.assign(
        c=2 * rng.normal(size=n), dark=rng.random(n) < 0.5, age=rng.uniform(2, 6, n)
    )
    e = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], n)
    of_a = 0.5 + 0.6 * frame["dark"] + 0.4 * np.exp(0.25 * frame["age"]) * e[:, 0]
    score = of_a * frame["a"] + (0.7 * e[:, 1] - 0.4) * frame["b"] + frame["c"] - 1
    frame["y"] = rng.random(n) < expit(score)
    shifts = {"means": {"a": "dark"}, "variances": {"a": ["age"]}}
    result = crashsev.logit(frame, "y ~ a + b + c", random=["a", "b"], correlated=True, **shifts)
    truth = {"Intercept": -1, "a": 0.5, "b": -0.4, "c": 1, "a:dark": 0.6, "sd(a)": 0.4}
    truth = pd.Series(truth | {"corr(a, b)": 0.5, "sd(b)": 0.7, "log_sd(a):age": 0.25})
    assert result.params.index.tolist() == truth.index.tolist()
    assert ((result.params - truth).abs() < 3 * result.bse).all()
    assert (result.tests["p"] < 0.01).all()
    p = result.params
    positive = ndtr(
        (p["a"] + p["a:dark"] * frame["dark"])
        / p["sd(a)"]
        / np.exp(p["log_sd(a):age"] * frame["age"])
    )
    agree(result.share_above_zero, [positive.mean(), ndtr(p["b"] / p["sd(b)"])])


@pytest.mark.parametrize("kind", ["binary", "ordered"])
def test_a_crash_s_intercept_is_recovered_whatever_the_order_of_the_rows(kind):
    rng = np.random.default_rng(0)
    crash, x = rng.integers(900, size=2000), rng.normal(size=2000)
    y = np.digitize(x + 1.5 * rng.normal(size=900)[crash] + rng.logistic(size=2000), [1, 3])
    frame = pd.DataFrame({"id": crash, "x": x, "y": np.array(CLASSES)[y]})
    one, other = (
        crashsev.logit(own, "y ~ x", kind=kind, groups="id", random_intercept=True)
        for own in (frame, frame[::-1])
    )
    assert abs(one.params["sd(crash)"] - 1.5) < 2.5 * one.bse["sd(crash)"] < 0.5
    agree(one.params, other.params)


def test_the_same_input_gives_the_same_result(rows):
    first, second = (crashsev.logit(rows, FULL, random="speed") for _ in range(2))
    assert first.summary() == second.summary()
    assert first.params.tolist() == second.params.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["binary", "ordered", "multinomial"])
def test_intervals_cover_and_true_nulls_are_seldom_rejected(kind):
    found = pd.DataFrame(promises_kept(kind, 2000, seed) for seed in range(500, 506))
    assert found.filter(like="covers").mean(axis=None) > 0.85
    assert found.filter(like="rejects").mean(axis=None) < 0.15


def test_a_change_between_periods_is_found_and_placed(rows):
    rng = np.random.default_rng(0)
    slope = np.where(rows["period"] == 2, -1, 1)
    changed = rows.assign(ksi=rng.random(len(rows)) < expit(slope * rows["age"]))
    found = crashsev.logit(changed, "ksi ~ age + dark").stability("period")
    assert found.tests.set_index("test")["p_holm"].lt(0.01).to_dict() == {
        "all periods": True,
        "0 against 1": False,
        "0 against 2": True,
        "1 against 2": True,
    }
    whole, apart = (
        smf.logit(f"I(1 * ksi) ~ {t}", changed).fit(disp=False)
        for t in ("age + dark", "(age + dark) * C(period)")
    )
    agree(found.tests.loc[0, ["chi2", "df"]].astype(float), [2 * (apart.llf - whole.llf), 6])
    moved = found.effects.query("p_of_change < 0.001")
    assert set(zip(moved["period"], moved["term"])) == {("2", "age")}


def test_copied_rows_do_not_make_periods_differ(rows):
    once = crashsev.logit(rows, "ksi ~ age + dark").stability("period").tests["chi2"][0]
    thrice = crashsev.logit(pd.concat([rows] * 3).reset_index(), "ksi ~ age + dark", groups="index")
    assert thrice.stability("period").tests["chi2"][0] == pytest.approx(once, rel=0.1)


def test_a_term_that_acts_at_one_cut_fails_proportional_odds(rows):
    flag = np.random.default_rng(0).random(len(rows)) < np.array([0.3, 0.1, 0.7])[rows["y"]]
    result = crashsev.logit(rows.assign(flag=flag), "severity ~ age + flag", kind="ordered")
    ((name, _, df, p),) = result.tests.itertuples(index=False)
    assert (name, df, p < 1e-6) == ("proportional odds", 2, True)


def withheld(frame, formula, message, **options):
    with pytest.warns(UserWarning, match=message):
        result = crashsev.logit(frame, formula, **options)
    assert "no estimate" in result.summary()
    return result.params.index[result.params.isna()].tolist(), result


def test_collinear_and_separating_terms_are_named_and_the_rest_stand(rows):
    plain = crashsev.logit(rows, "ksi ~ age + dark")
    names, result = withheld(
        rows.assign(both=rows["age"] + 2 * rows["dark"]),
        "ksi ~ age + dark + both",
        "'both'.* collinear with 'age', 'dark'",
    )
    assert names == ["both"]
    agree([*result.params[:3], result.aic], [*plain.params, plain.aic])
    ice = (rows["ksi"] == 0) & (rows.index % 20 == 0)
    names, result = withheld(rows.assign(ice=ice), "ksi ~ age + dark + ice", "'ice'.*separation")
    assert names == ["ice"]
    agree(result.bse[:3], crashsev.logit(rows[~ice], "ksi ~ age + dark").bse)
    assert result.marginal_effects().query("term == 'ice'")["effect"].isna().all()
    with pytest.raises(InputError, match=r"apart perfectly.*'y'"):
        crashsev.logit(rows, "ksi ~ age + y")


@pytest.mark.parametrize(("slope", "message"), [(-0.3, "runs away"), (None, "not identified")])
def test_a_spread_that_the_data_cannot_bound_has_no_estimate(rows, slope, message):
    """Among pedestrians the other term acts the wrong way, or else there is no other term."""
    score = np.where(rows["pedestrian"], slope or 0, 1) * rows["age"] - 1
    frame = rows.assign(ksi=np.random.default_rng(0).random(len(rows)) < expit(score))
    formula = "ksi ~ pedestrian" + " + age" * bool(slope)
    names, _ = withheld(frame, formula, message, random="pedestrian")
    assert names == ["pedestrian", "sd(pedestrian)"]


@pytest.mark.parametrize("first", ["year * dark", "year:dark + year + dark"])
@pytest.mark.parametrize("bend", [0, 0.5])
def test_nearly_collinear_terms_have_the_estimates_of_centred_ones(rows, first, bend):
    rng = np.random.default_rng(0)
    t = rng.integers(-2, 3, len(rows))
    frame = rows.assign(t=t, year=2020 + t, ksi=1 * (rng.random(len(t)) < expit(bend * t**2 - 1)))
    ours = crashsev.logit(frame, f"ksi ~ {first} + I(year ** 2)")
    theirs = smf.logit("ksi ~ t + dark + t:dark + I(t ** 2)", frame).fit(disp=False)
    uncentre = np.eye(5)
    uncentre[[0, 0, 1, 2], [1, 4, 4, 3]] = -2020, 2020**2, -4040, -2020
    names = ["Intercept", "year", "dark", "year:dark", "I(year ** 2)"]
    agree(ours.params[names], uncentre @ theirs.params)
    errors = np.sqrt(np.diag(uncentre @ theirs.cov_params().to_numpy() @ uncentre.T))
    np.testing.assert_allclose(ours.bse[names], errors, rtol=1e-4)
    agree(ours.predict(frame)["1"], theirs.predict(frame))


CUBIC = "year + I(year ** 2) + I(year ** 3)"


@pytest.mark.parametrize(
    ("terms", "years", "options"),
    [
        (CUBIC, 4, {}),
        (f"({CUBIC}) * dark", 5, {"kind": "ordered"}),
        (f"{CUBIC} + I(year ** 4)", 30, {}),
        (
            "speed",
            5,
            {"kind": "multinomial", "random": "Fatal: speed", "means": {"Fatal: speed": CUBIC}},
        ),
    ],
)
def test_an_uncentred_polynomial_fits_as_the_centred_one(rows, terms, years, options):
    t = np.random.default_rng(0).integers(years, size=len(rows)) - years // 2
    far, near = (
        crashsev.logit(rows.assign(year=middle + t), f"severity ~ {terms}", **options)
        for middle in (2010, 0)
    )
    assert far.notes == []
    assert far.llf == pytest.approx(near.llf, abs=1e-3)
    figures = (one.marginal_effects()[["effect", "error"]] for one in (far, near))
    np.testing.assert_allclose(*figures, atol=1e-4)


def test_a_power_that_floating_point_cannot_tell_asks_for_centring(rows):
    frame = rows.assign(year=2010 + rows.index % 5)
    with pytest.warns(UserWarning, match="collinear"):
        result = crashsev.logit(frame, f"ksi ~ {CUBIC} + I(year ** 4)")
    assert result.params.index[result.params.isna()].tolist() == ["I(year ** 4)"]
    assert re.search(r"floating point.* centre .* 2012", result.notes[-1])


@pytest.mark.parametrize(
    ("terms", "name"),
    [
        (f"{CUBIC} + I((year - 2012) ** 3)", "I((year - 2012) ** 3)"),
        ("speed + mph", "mph"),
        ("mph + I(speed / 1.609)", "I(speed / 1.609)"),
    ],
)
def test_what_rounding_leaves_of_a_collinear_term_is_not_fitted(rows, terms, name):
    frame = rows.assign(year=2010 + rows.index % 5, mph=(rows["speed"] / 1.609).round(6))
    assert withheld(frame, f"ksi ~ {terms}", "collinear")[0] == [name]


@pytest.mark.parametrize("kind", ["ordered", "multinomial"])
def test_where_a_number_starts_changes_no_fit_test_or_effect(rows, kind):
    name = "Fatal: " * (kind == "multinomial") + "speed"
    options = {"kind": kind, "random": name, "means": {name: "year"}}
    far, near = (
        crashsev.logit(own, "severity ~ speed + age + year + I(year ** 2)", **options)
        for own in (rows, rows.assign(year=rows["year"] - 2005))
    )
    assert far.notes == []
    same = far.params.index.str.contains(r"age|\*\* 2|speed:year|sd\(")
    for figures in (
        lambda one: [one.llf, *one.params[same], *one.bse[same], *one.share_above_zero],
        lambda one: one.marginal_effects()[["effect", "error"]],
        lambda one: one.tests["chi2"],
    ):
        np.testing.assert_allclose(figures(far), figures(near), atol=1e-3)


@pytest.mark.parametrize("kind", ["binary", "ordered"])
def test_only_an_intercept_that_is_tied_to_separation_is_withheld(rows, kind):
    ice = (rows["ksi"] == 0) & (rows.index % 20 == 0)
    frame = rows.assign(dry=~ice, depth=ice * (1 + rows.index % 3))
    terms = "severity ~ year + I(year ** 2) + "
    names, result = withheld(frame, terms + "dry", "separation", kind=kind)
    assert set(result.params.index) - set(names) == {"year", "I(year ** 2)"}
    assert withheld(frame, terms + "depth", "separation", kind=kind)[0] == ["depth"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("side", [0, 1])
def test_a_runaway_shifter_takes_its_deviation_and_share_with_it(seed, side):
    """On one side the effect grows with x, which is the opposite of a spread."""
    rng, n = np.random.default_rng(seed), 3000
    x, dark = 1.5 * rng.normal(size=n), rng.integers(2, size=n)
    slope = np.where(dark == side, 0.5 + 0.2 * x**2, 1 + rng.normal(size=n))
    frame = pd.DataFrame({"x": x, "dark": dark, "y": rng.random(n) < expit(slope * x)})
    message = f"where dark is {side} goes to 0.*--variances of 'x'"
    names, result = withheld(frame, "y ~ x * dark", message, random="x", variances={"x": "dark"})
    assert names[-2:] == ["sd(x)", "log_sd(x):dark"]
    assert result.converged
    assert result.pvalues[names].isna().all()
    assert result.share_above_zero.isna().all()


def test_a_correlation_on_its_boundary_is_named_and_has_no_error():
    rng, n = np.random.default_rng(1), 4000
    a, b, e = rng.normal(size=(3, n))
    score = (1 + e) * (a - b) + 0.2 * (a + b) ** 3 + a + b
    frame = pd.DataFrame({"a": a, "b": b, "y": rng.random(n) < expit(score)})
    with pytest.warns(UserWarning, match="boundary.*--correlated"):
        result = crashsev.logit(frame, "y ~ a + b", random=["a", "b"], correlated=True)
    table = result.tables["coefficients"].set_index("term")
    assert table.loc["corr(a, b)", "estimate"] == pytest.approx(-1)
    assert table.loc["corr(a, b)", "error":].isna().all()
    assert table["error"].drop("corr(a, b)").gt(0).all()


def test_a_spread_of_zero_is_reported_as_that():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)  # Its effect grows with it, which is the opposite of a spread.
    frame = pd.DataFrame({"x": x, "y": rng.random(4000) < expit(x + 0.3 * x**3)})
    result = crashsev.logit(frame, "y ~ x", random="x")
    assert (result.params["sd(x)"], result.pvalues["sd(x)"]) == (0, 1)
    assert result.conf_int().loc["sd(x)"].isna().all()
    assert result.share_above_zero.isna().all()


def test_headers_and_labels_are_never_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    rows = town(600).assign(
        **{code: np.arange(600) / 70, "=x": [code, "{1 / 0}", "~1+1 $x_"] * 200}
    )
    rows.to_csv(tmp_path / "a.csv", index=False)
    terms = f"`{code}` + `=x` + I(`{code}` ** 2) + light"
    cli("logit", tmp_path / "a.csv", "--out", tmp_path / "out", "--terms", terms, "--random", code)
    assert not (tmp_path / "ran").exists()
    table = pd.read_csv(tmp_path / "out/coefficients.csv")
    assert not table[["term", "label"]].stack().str.startswith("=").any()
    assert r"\$x" in (tmp_path / "out/coefficients.tex").read_text()


@pytest.mark.parametrize("name", ["pos_x_m", "grid_x10_m"])
def test_a_name_is_read_whole_whatever_is_in_it(rows, name):
    ours = crashsev.logit(rows.rename(columns={"age": name}), f"ksi ~ {name}")
    agree(ours.params[name], crashsev.logit(rows, "ksi ~ age").params["age"])


def test_an_intercept_alone_predicts_the_classes_shares(rows):
    agree(crashsev.logit(rows, "ksi ~ 1").predict(rows[:2])["1"], [rows["ksi"].mean()] * 2)


@pytest.mark.parametrize("whole", ["int16", "Int32", "float32"])
def test_narrow_numbers_give_the_fit_of_wide_ones(rows, whole):
    wide, formula = rows.assign(x=rows.index % 10 / 10), "ksi ~ I(year ** 3) + I(x >= 0.7)"
    narrow = wide.astype({"year": whole, "x": "float32"})
    ours, theirs = crashsev.logit(narrow, formula), crashsev.logit(wide, formula)
    agree(ours.params, theirs.params)
    agree(ours.predict(narrow), theirs.predict(wide))
    agree(ours.marginal_effects()["effect"], theirs.marginal_effects()["effect"])


def test_the_command_writes_what_python_gives_and_spares_other_files(tmp_path):
    (rows := town(1500)).to_csv(tmp_path / "a.csv", index=False)
    command = ["logit", tmp_path / "a.csv", "--out", out := tmp_path / "out", "--kind", "ordered"]
    command += [
        "--terms",
        "Light + age + I(hour >= 18)",
        "--random",
        "age",
        "--means",
        "age ~ Light",
    ]
    printed = cli(*command, "--periods", 2021)
    assert "2019–2020 against 2021" in printed
    rows = rows.assign(
        Light=pd.Categorical(rows["light"], rows["light"].value_counts().index),
        hour=rows["time"].str[:2].astype(int),
    )
    result = crashsev.logit(
        rows,
        "severity ~ Light + age + I(hour >= 18)",
        kind="ordered",
        random="age",
        means={"age": "Light"},
    )
    agree(pd.read_csv(out / "coefficients.csv")["estimate"], result.params)
    assert {"marginal_effects.pdf", "stability_effects.png", "tests.tex"} <= {
        p.name for p in out.iterdir()
    }
    cli(*command)
    assert not list(out.glob("stability*"))
    (out / "summary.txt").write_text("My notes")
    assert "summary.txt" in cli(*command, code=1)


def test_york_has_its_year_and_all_three_classes(mirror, monkeypatch):
    monkeypatch.setenv("CRASHSEV_MIRROR", str(mirror))
    frame = crashsev.load_dataset("york_linked", as_frame=True)
    assert frame["severity"].value_counts(sort=False).index.tolist() == CLASSES
    assert (frame["year"].min(), frame["year"].max(), frame["crash"].nunique()) == (
        2005,
        2016,
        5709,
    )
    assert (frame["severity"] != "Slight").tolist() == crashsev.load_dataset("york_linked")[
        1
    ].tolist()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("severity ~ sped", {}, "no column 'sped'. Did you mean 'speed'"),
        ("severity ~ speed +", {}, "not a formula"),
        ("speed + age", {}, "name the severity column"),
        ("y ~ speed", {"kind": "ordered"}, "order of the classes in 'y' is not known"),
        ("severity ~ speed", {"random": "age"}, "'age' is not in the formula"),
        ("severity ~ speed", {"means": {"speed": "dark"}}, "named as random"),
        ("severity ~ speed", {"random_intercept": True}, "crashes with several rows"),
        ("severity ~ speed", {"kind": "probit"}, "kind should be"),
        ("severity ~ np.log(road)", {}, "cannot be worked out"),
        ("severity ~ C(crash):road", {}, "past the limit"),
    ],
)
def test_a_fault_is_named(rows, formula, options, message):
    with pytest.raises(InputError, match=message):
        crashsev.logit(rows, formula, **options)


def test_a_series_or_an_array_serves_as_its_column_s_name(rows):
    rows = rows[:600]
    frame = rows.assign(age=rows["age"].mask(rows.index < 7), w=1 + rows["crash"] % 3)
    frame = frame.sample(frac=1, random_state=0).set_axis(rows.index // 2)
    fit = partial(crashsev.logit, frame, "ksi ~ age", random_intercept=True)
    named = fit(groups="crash", weight="w")
    given = fit(groups=frame["crash"], weight=frame["w"].to_numpy())
    assert given.summary() == named.summary()
    assert given.stability(frame["period"]).pvalue == named.stability("period").pvalue


def test_values_that_do_not_match_the_rows_are_refused(rows):
    with pytest.raises(InputError, match=r"groups should.* 1,500 rows"):
        crashsev.logit(rows, "ksi ~ age", groups=rows["crash"][:9])
    with pytest.raises(InputError, match="period is a Series whose index"):
        crashsev.logit(rows, "ksi ~ age").stability(rows["period"][::-1])
    with pytest.raises(InputError, match="weight should name a column"):
        crashsev.logit("simulated", "area", weight=np.ones(8000))


def test_a_rare_level_s_note_says_what_was_counted(rows):
    frame = rows.assign(road=rows["road"].mask(rows.index < 4, "Track"))
    assert "under 5 rows" in crashsev.logit(frame, "ksi ~ road").notes[0]
    assert "under 5 crashes" in crashsev.logit(frame, "ksi ~ road", groups="crash").notes[0]


def test_long_class_names_stay_within_the_summary(rows):
    names = [f"{name} injury, as the officer recorded it" for name in CLASSES]
    frame = rows.assign(severity=pd.Categorical.from_codes(rows["y"], names, ordered=True))
    lines = crashsev.logit(frame, "severity ~ age", kind="multinomial").summary().splitlines()
    assert lines[2].startswith("Classes: Slight injury")
    assert max(map(len, lines)) == len(lines[1])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    rng, frame = np.random.default_rng(0), town(900)
    frame.loc[:29, "light"] = ["N/A", "", "UNKNOWN"] * 10
    frame["weight"] = rng.uniform(1, 500, 900).round(3)
    for name, labels in {"frontal": ["1", "0"], "wet": ["Yes", "No"], "tick": ["X", ""]}.items():
        frame[name] = rng.choice(labels, 900, p=[0.7, 0.3])
    frame["belt"] = rng.choice(["belted", "none"], 900)
    frame.to_csv(path := tmp_path_factory.mktemp("logit") / "a.csv", index=False)
    return path


def test_a_weight_that_is_not_applied_is_named(file):
    assert "not weighted by 'weight'" in crashsev.logit(file, "age").notes[0]
    assert crashsev.logit(file, "age", weight="weight").notes == []


@pytest.mark.parametrize(
    ("terms", "left_out"),
    [
        ("I(light != 'Daylight')", 30),
        ("I(light == 'N/A')", 20),
        ("light", 0),
        ("I(belt == 'belted') + I(tick == 'X')", 0),
    ],
)
def test_a_condition_leaves_out_the_rows_that_it_cannot_judge(file, terms, left_out):
    result = crashsev.logit(file, terms)
    assert result.nobs == 900 - left_out
    assert (f"Left out {left_out} rows for lack of light" in result.summary()) == bool(left_out)


def test_a_flag_s_baseline_is_its_no(file):
    names = crashsev.logit(file, "frontal + wet").params.index
    assert names.tolist() == ["Intercept", "frontal[T.1]", "wet[T.Yes]"]


def test_suspected_copies_are_not_called_crashes(tmp_path):
    frame = town(600).drop(columns=["crash_id", "date", "time", "latitude", "longitude", "road"])
    frame[list("abcdefgh")] = np.random.default_rng(0).integers(9, size=(600, 8))
    pd.concat([frame] * 2).to_csv(tmp_path / "a.csv", index=False)
    assert "clustered, 600 groups" in crashsev.logit(tmp_path / "a.csv", "age").summary()
    with pytest.raises(InputError, match=r"crash id column.*--group"):
        crashsev.logit(tmp_path / "a.csv", "age", random_intercept=True)


def test_rows_that_lack_a_value_are_counted(rows):
    result = crashsev.logit(rows.assign(age=rows["age"].mask(rows.index < 7)), "ksi ~ age")
    assert (result.nobs, result.notes) == (1493, ["Left out 7 rows for lack of age (7)."])


def test_a_linked_table_s_column_is_answered_with_the_names_of_its_summaries():
    crashes = town(600)
    units = crashes.loc[crashes.index.repeat(2), ["crash_id"]].assign(body=["Car", "Van"] * 600)
    units.iloc[::3, 1] = "Lorry"
    with pytest.raises(InputError, match=r"'body' is in a linked table.*'units: body = Lorry'"):
        crashsev.logit({"crashes": crashes, "units": units}, "body")
