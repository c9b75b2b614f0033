"""Data frames and arrays as typed inputs, and the encoding as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from crashsev.io.columns import Inputs, categories, months, weekdays
from crashsev.io.frames import from_series
from crashsev.io.text import header_key
from crashsev.preprocessing.encoding import Encoding
from crashsev.support.errors import InputError

_DATE = r"\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}"


class Encoder(TransformerMixin, BaseEstimator):
    """Crash records as the matrix that the pipeline's models see.

    A column of numbers is z-scored and held to the range seen, with a second column to mark the
    missing ones. A column of `datetime64` gives its month, weekday and hour. Any other is
    one-hot: its 100 commonest levels, if they have 3 rows each, and one column for the rest.
    Spellings of a level that differ in case or spacing are merged, and a new level counts as
    unknown. Give integer codes the `category` dtype, or they count as numbers.

    Attributes
    ----------
    feature_names_in_ : ndarray
        The columns that `fit` saw, if they had names.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"light": ["Dark", "Day"] * 3, "speed": [30, 50] * 3})
    >>> Encoder().set_output(transform="pandas").fit_transform(X).head(2)
       light=dark  light=day  speed
    0         1.0        0.0   -1.0
    1         0.0        1.0    1.0
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the levels and the scales from these rows alone."""
        self.encoding_ = Encoding.fit(read_inputs(self, X, reset=True))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The matrix, in float64, as solvers stall in float32."""
        check_is_fitted(self)
        return self.encoding_.transform(read_inputs(self, X, reset=False)).astype(float)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column of the matrix."""
        check_is_fitted(self)
        return np.array(self.encoding_.feature_names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def read_inputs(estimator: Any, X: Any, reset: bool) -> Inputs:
    """With `reset`, the estimator records each column's kind in `kinds_`, for later rows."""
    import pandas as pd

    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise InputError("the data frame is empty")
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    else:
        X = pd.DataFrame(validate_data(estimator, X, reset=reset, ensure_all_finite="allow-nan"))
    names = getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(X.shape[1])])
    if reset:
        estimator.kinds_ = [_kind(name, column) for name, column in X.infer_objects().items()]
    inputs: Inputs = {}
    for name, kind, (_, column) in zip(names, estimator.kinds_, X.items()):
        try:
            if kind == "category":
                inputs[name] = categories(from_series(column))
            elif kind == "number":
                numbers = column.to_numpy(np.float32, na_value=np.nan)
                inputs[name] = np.where(np.isfinite(numbers), numbers, np.nan)
            else:
                moments = pd.DatetimeIndex(column).tz_localize(None)
                inputs[f"{name} (month)"] = months(moments.to_numpy())
                inputs[f"{name} (weekday)"] = weekdays(moments.to_numpy())
                inputs[f"{name} (hour)"] = moments.hour.to_numpy(np.float32)
        except (ValueError, TypeError) as error:
            raise InputError(f"column {name!r} held a {kind} in fit ({error})") from error
    # In order of name, so that the order of a frame's columns changes no model.
    return {name: inputs[name] for name in sorted(inputs, key=header_key)}


def _kind(name: object, column: Any) -> str:
    if column.dtype.kind in "iufM":
        return "date" if column.dtype.kind == "M" else "number"
    sample = column.dropna().head(200).astype(str)
    if column.dtype != "category" and len(sample) and sample.str.match(_DATE).mean() > 0.9:
        raise InputError(
            f"column {name!r} holds dates as text. Convert it with pandas.to_datetime, or use "
            "crashsev.fit, which reads them."
        )
    return "category"
