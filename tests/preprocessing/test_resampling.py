import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import EditedNearestNeighbours
from scipy.spatial.distance import cdist

from crashsev.io.columns import Categories
from crashsev.preprocessing.encoding import Encoding
from crashsev.preprocessing.neighbours import Neighbours
from crashsev.preprocessing.resampling import resample
from crashsev.settings.methods import built_in
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError

METHODS = [name for name, method in built_in("resampler").items() if method.builder]


def make(counts, gap=1.0, seed=0, kinds=("level", "number")):
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    inputs = {
        "level": Categories((rng.integers(2, size=len(y)) + 2 * y), tuple("abcdef")),
        "number": (rng.normal(size=len(y)) + gap * y).astype(np.float32),
        "noise": Categories(rng.integers(3, size=len(y)), tuple("xyz")),
        "constant": np.ones(len(y), np.float32),
    }
    encoding = Encoding.fit({name: inputs[name] for name in kinds})
    return (encoding.transform(inputs), y), encoding


def run(method, made, **settings):
    (_, y), _ = made
    record = Settings(resampling=settings).method(method, "resampler")
    return resample(record, *made, ["slight", "serious", "fatal"][: y.max() + 1], 0)[:2]


@given(
    st.sampled_from(METHODS),
    st.lists(st.integers(30, 90), min_size=2, max_size=3),
    st.integers(0, 99),
)
def test_every_resampler_keeps_its_contract(method, counts, seed):
    made = make(counts, seed=seed)
    original = made[0][0].copy()
    (X, y), balance = run(method, made)
    assert (balance.before, balance.after) == (counts, np.bincount(y).tolist())
    assert X.dtype == np.float32
    np.testing.assert_allclose(X[:, made[1].one_hot].sum(1), 1, atol=1e-5)
    np.testing.assert_array_equal(made[0][0], original)
    np.testing.assert_array_equal(run(method, made)[0][0], X)
    if method in ("undersample", "smote", "smote_nc"):
        assert set(balance.after) == {min(counts) if method == "undersample" else max(counts)}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kinds", [("level", "noise"), ("number",), ("level", "constant")])
def test_any_mix_of_columns_can_be_resampled(method, kinds):
    (X, _), balance = run(method, make([120, 40], kinds=kinds), enn="vote")
    assert np.isfinite(X).all()
    assert min(balance.after) > 0


def test_smote_interpolates_levels_and_smote_nc_keeps_them_whole():
    made = make([80, 8], kinds=("noise", "number"))
    fractions = {
        m: (run(m, made)[0][0][:, made[1].one_hot] % 1).any() for m in ("smote", "smote_nc")
    }
    assert fractions == {"smote": True, "smote_nc": False}


@pytest.mark.parametrize("method", METHODS[1:])
def test_tiny_classes_use_fewer_neighbours_or_are_named(method):
    assert "'serious' has 3 training rows" in run(method, make([50, 3]))[1].notes[0]
    with pytest.raises(InputError, match="'serious' has 1 training rows"):
        run(method, make([50, 1]))


@pytest.mark.parametrize("made", [make([100, 30], gap=50), make([100, 99], kinds=("number",))])
def test_adasyn_with_nothing_to_add_says_so(made):
    (X, _), balance = run("adasyn", made)
    np.testing.assert_array_equal(X, made[0][0])
    assert "no rows to add" in balance.notes[0]


def test_a_class_that_smote_enn_removes_is_an_error():
    with pytest.raises(InputError, match="smote_enn leaves 0 of the 20 training rows of 'serious'"):
        run("smote_enn", make([80, 20], kinds=("constant",)))


def test_undersampling_to_a_handful_of_rows_is_refused():
    with pytest.raises(InputError, match="undersample leaves 18 of the 700 training rows of 'sl"):
        run("undersample", make([700, 120, 18]))
    assert run("undersample", make([700, 120, 30]))[1].after == [30, 30, 30]


def test_only_the_rarest_class_grows_on_request():
    assert run("smote", make([60, 30, 10]), grow="rarest")[1].after == [60, 30, 60]


@pytest.mark.parametrize(("rule", "theirs"), [("vote", "mode"), ("unanimous", "all")])
def test_without_ties_smote_enn_is_imbalanced_learn_s(rule, theirs):
    rng = np.random.default_rng(0)
    inputs = {name: rng.normal(size=900).astype(np.float32) for name in "abcdefgh"}
    encoding, y = Encoding.fit(inputs), (np.arange(900) >= 700).astype(int)
    X = encoding.transform(inputs)
    expected = EditedNearestNeighbours(sampling_strategy="all", kind_sel=theirs).fit_resample(
        *SMOTE(random_state=1).fit_resample(X, y)
    )
    np.testing.assert_allclose(
        run("smote_enn", ((X, y), encoding), enn=rule)[0][0], expected[0], atol=1e-6
    )


@given(st.integers(0, 999), st.integers(1, 7), st.sampled_from([0, 0.01, 1]))
def test_the_neighbour_search_is_exact(seed, k, jitter):
    rng = np.random.default_rng(seed)
    X = (rng.random((1500, 12)) < 0.3).astype(np.float32)
    X[:, :2] += jitter * rng.normal(size=(1500, 2))
    points, queries = X[:1200], X[1000:]
    distances = cdist(queries, points, "sqeuclidean")
    found = Neighbours(k).fit(points).kneighbors(queries)
    np.testing.assert_allclose(
        np.take_along_axis(distances, found, 1), np.sort(distances)[:, :k], atol=2e-5
    )
    assert all(len(set(row)) == k for row in found.tolist())
