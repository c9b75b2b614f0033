"""Other libraries' estimators as bytes, through skops, which builds only types known to be safe."""

from typing import Any

from crashsev.support.errors import InputError, quoted

# skops trusts scikit-learn's estimators, but not all their parts, nor imbalanced-learn's.
_TRUSTED = [
    "collections.OrderedDict",
    "imblearn.ensemble._bagging.BalancedBaggingClassifier",
    "imblearn.ensemble._easy_ensemble.EasyEnsembleClassifier",
    "imblearn.ensemble._forest.BalancedRandomForestClassifier",
    "imblearn.ensemble._weight_boosting.RUSBoostClassifier",
    "imblearn.pipeline.Pipeline",
    "imblearn.under_sampling._prototype_selection._random_under_sampler.RandomUnderSampler",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels.ConstantKernel",
    "sklearn.gaussian_process.kernels.Product",
    "sklearn.gaussian_process.kernels.RBF",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
]


def dumps(estimator: Any) -> bytes:
    from skops import io

    try:
        data = io.dumps(estimator)
    except Exception as error:
        raise InputError(f"{type(estimator).__name__} cannot be saved ({error})") from error
    if unknown := [name for name in io.get_untrusted_types(data=data) if name not in _TRUSTED]:
        raise InputError(f"opening it would run the code of {quoted(unknown, 3)}")
    return data


def loads(data: bytes) -> Any:
    from skops import io

    return io.loads(data, trusted=_TRUSTED)
