import pytest
from sklearn.naive_bayes import GaussianNB

from crashsev.pipeline.checking import check_run
from crashsev.schema.declaration import Declaration
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError
from crashsev.support.validation import expanded

MLP = "sklearn.neural_network.MLPClassifier"
SMOTE = "imblearn.over_sampling.BorderlineSMOTE"
ENTROPY = "torch.nn.CrossEntropyLoss"


class Mine(GaussianNB):
    pass


class Boastful(GaussianNB):
    def predict_proba(self, X):
        return 2 * super().predict_proba(X)


class Broken(GaussianNB):
    def fit(self, X, y):
        return 1 / 0


class Wide(GaussianNB):
    def fit(self, X, y):
        return super().fit(X[:, [40]], y)


def check(entry, **settings):
    check_run(Settings.parse(expanded(settings) | {"custom": {"x": entry}}, "params"), ["none"])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "exactly one of class and base"),
        ({"class": MLP, "base": "knn"}, "exactly one of class and base"),
        ({"class": MLP, "parms": {}}, "custom.x.parms is not a known key"),
        ({"base": "lightgmb"}, "Did you mean 'lightgbm'"),
        ({"base": "threshold", "params": {"a": 1}}, "takes no params"),
        ({"class": "nowhere.Model"}, "custom.x: cannot import nowhere.Model"),
        ({"class": "sklearn.svm.SVZ"}, "cannot import sklearn.svm.SVZ"),
        ({"class": "Model"}, "named as module.Class"),
        ({"class": "sklearn.svm.SVR"}, "is none of these"),
        ({"class": "sklearn.mixture.GaussianMixture"}, "sets no classes_"),
        ({"class": "lightgbm.LGBMClassifier", "params": {"num_leaves": -3}}, "num_leaves"),
        ({"base": "logistic", "params": {"l1_ratio": 1}}, "newton-cholesky"),
        ({"class": Boastful}, "sum to 1"),
        ({"class": Broken}, r"ZeroDivisionError.*\(test_checking.py, line \d+\)"),
        ({"class": "torch.nn.NLLLoss"}, "Use CrossEntropyLoss"),
        ({"class": "math.sqrt"}, "is none of these"),
        ({"class": MLP, "params": {"layers": 3}}, "unexpected keyword argument 'layers'"),
        ({"class": MLP, "params": {"activation": "rellu"}}, "'activation' parameter"),
        ({"class": MLP, "params": {"solver": {"class": "no.Where"}}}, "cannot import no.Where"),
        ({"class": SMOTE, "params": {"kind": "third"}}, "'kind' parameter"),
        ({"class": "torch.optim.RAdam", "params": {"betas": [2, 0.9]}}, "Invalid beta"),
        ({"class": "torch.optim.SparseAdam"}, "dense gradients"),
        ({"class": ENTROPY, "params": {"smoothing": 0.1}}, "unexpected keyword argument"),
        ({"class": "torch.nn.BCELoss"}, "target size"),
        ({"base": "lightgbm", "params": {"num_leafs": 3}}, "Did you mean 'num_leaf"),
        ({"base": "lightgbm", "params": {"num_leaves": 1}}, "LightGBM refused"),
        ({"base": "lightgbm", "params": {"objective": "l2"}}, "follows from the classes"),
        ({"base": "random_forest", "params": {"max_depth": -1}}, "'max_depth' parameter"),
        ({"base": "knn", "params": {"k": 0}}, "k is 0, but it should be greater than 0"),
        (
            {"base": "smote_enn", "params": {"enn": "most"}},
            "enn is 'most', but it should be 'vote'",
        ),
        ({"base": "bilstm", "params": {"optimizer": "adma"}}, "custom.x.params.optimizer must be"),
        ({"base": "dbs_adam", "params": {"alpha": 2}}, "alpha is 2, but it should be less"),
    ],
)
def test_a_bad_path_argument_or_kind_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        check(entry)


@pytest.mark.parametrize(
    ("entry", "settings", "message"),
    [
        ({"class": SMOTE}, {"classical.models": ["x"]}, "sampler, but stands where a scikit-learn"),
        ({"class": MLP}, {"optimizer": "x"}, "classifier, but stands where a torch optimiser"),
        ({"class": MLP}, {"best.optimizer": "x"}, "classifier, but stands where a torch optimiser"),
        ({"class": ENTROPY}, {"best.resampler": "x"}, "loss, but stands where an imbalanced-learn"),
        ({"base": "adam"}, {"bilstm.loss": "x"}, "bilstm.loss must be"),
        ({"class": Mine}, {"best.candidates": ["x"]}, "x cannot be saved safely.*Mine"),
        (
            {"class": "sklearn.neighbors.KNeighborsClassifier"},
            {"classical.models": ["x"], "resamplers": ["class_weight"]},
            "x cannot weight its classes",
        ),
    ],
)
def test_a_method_in_the_wrong_place_is_refused(entry, settings, message):
    with pytest.raises(InputError, match=message):
        check(entry, **settings)


def test_a_library_s_model_may_join_best_and_the_user_s_own_may_run_beside_it():
    assert check({"class": MLP}, **{"best.candidates": ["x"]}) is None
    assert check({"class": Wide}, **{"classical.models": ["x"]}) is None
    assert check({"class": Mine}, **{"classical.models": ["x"]}) is None


@pytest.mark.parametrize("name", ["lightgbm", "best", "paper"])
def test_a_built_in_s_name_cannot_be_taken(name):
    with pytest.raises(InputError, match="has a built-in's name"):
        Settings.parse({"custom": {name: {"class": MLP}}}, "params")


@pytest.mark.parametrize(
    "content", [{"custom": {"x": {"class": MLP}}}, {"resampler": {"class": SMOTE}}]
)
def test_a_declaration_cannot_name_code(content):
    with pytest.raises(InputError, match=r"custom|resampler"):
        Declaration.parse({"base": "york"} | content, "dataset.yaml")
