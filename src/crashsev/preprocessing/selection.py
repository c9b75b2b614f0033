"""The DBS-Adam paper's three ways to screen inputs."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif

from crashsev.preprocessing.encoding import Encoding

METHODS = ("correlation", "forest", "anova")
_REDUNDANT = 0.9


def scores(
    method: str, encoding: Encoding, X: np.ndarray, y: np.ndarray, seed: int
) -> dict[str, float]:
    """Per field: its summed Gini importance, or its strongest column's |r| or F with severity."""
    if method == "forest":
        forest = RandomForestClassifier(min_samples_leaf=5, random_state=seed).fit(X, y)
        by_field = encoding.by_field(forest.feature_importances_)
    else:
        columns = _anova(X, y) if method == "anova" else _correlations(X, y)[-1, :-1]
        by_field = np.maximum.reduceat(np.nan_to_num(columns), encoding.starts[:-1])
    return dict(zip(encoding.fields, by_field.tolist()))


def field_correlations(encoding: Encoding, X: np.ndarray) -> np.ndarray:
    """For each pair of fields, the largest |r| between their columns."""
    starts = encoding.starts[:-1]
    return np.maximum.reduceat(np.maximum.reduceat(_correlations(X), starts), starts, axis=1)


def select(
    method: str, keep: int, encoding: Encoding, X: np.ndarray, y: np.ndarray, seed: int
) -> Encoding:
    """Keep the best fields. "correlation" also skips one that all but repeats a better one."""
    ranked = np.argsort(
        [-score for score in scores(method, encoding, X, y, seed).values()], kind="stable"
    )
    related = field_correlations(encoding, X) if method == "correlation" else np.eye(len(ranked))
    chosen: list[int] = []
    for field in ranked:
        if len(chosen) < keep and (related[field, chosen] < _REDUNDANT).all():
            chosen.append(field)
    return encoding.only([name for index, name in enumerate(encoding.fields) if index in chosen])


def _anova(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each column's F. A constant column has none, and scores 0."""
    varies, f = np.ptp(X, axis=0) > 0, np.zeros(X.shape[1])
    if varies.any():
        f[varies] = f_classif(X[:, varies].astype(float), y)[0]
    return f


def _correlations(*columns: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.abs(np.nan_to_num(np.atleast_2d(np.corrcoef(np.column_stack(columns).T))))
