"""The built-in data sets, as scikit-learn takes them."""

import numpy as np
import pandas as pd

from crashsev.datasets.dataset import Categories
from crashsev.datasets.declaration import builtin
from crashsev.datasets.loading import load
from crashsev.datasets.sources import mirror_folder


def load_dataset(name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A built-in data set, cleaned and typed as the pipeline's models get it.

    Its files come from the mirror, or else are downloaded once.

    Parameters
    ----------
    name : str
        "addis", "york", "york_linked", "gb_linked", "simulated", "addis_casualty" or
        "addis_casualty_4".

    Returns
    -------
    X : DataFrame
        The inputs, as categories and numbers. ``X.attrs["classes"]`` has the classes' names.
    y : ndarray of int
        Each row's class, from 0 for the least severe.
    groups : ndarray of int
        Each row's crash. Keep these whole in every split, or the scores will be inflated.

    Examples
    --------
    >>> X, y, groups = load_dataset("simulated")
    >>> X.shape, X.attrs["classes"]
    ((8000, 12), ['Slight', 'Serious', 'Fatal'])
    """
    data = load(builtin(name).model_copy(update={"borrow": None}), mirror_folder())
    X = pd.DataFrame(
        {
            field: pd.Categorical.from_codes(values.codes, list(values.labels))
            if isinstance(values, Categories)
            else values
            for field, values in data.inputs.items()
        }
    )
    X.attrs["classes"] = data.classes
    return X, data.y.astype(int), data.groups.astype(int)
