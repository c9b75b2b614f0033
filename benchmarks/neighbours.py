"""SMOTE-ENN and nearest neighbours, beside imbalanced-learn and scikit-learn."""

from imblearn.combine import SMOTEENN
from sklearn.neighbors import KNeighborsClassifier

from common import dataset, main, seconds
from crashsev.models.knn import TiedNeighbours
from crashsev.preprocessing.encoding import Encoding
from crashsev.preprocessing.resampling import resample
from crashsev.settings.sections import Settings


def encoded(name):
    data = dataset(name)
    encoding = Encoding.fit(data.inputs)
    return encoding.transform(data.inputs), data.y, encoding, data.declaration.classes


def smote_enn(side, name):
    X, y, encoding, classes = encoded(name)
    kept = []
    method = Settings(resampling={"enn": "unanimous"}).method(
        "smote_enn", "resampler"
    )  # As theirs.

    def work():
        if side == "ours":
            kept[:] = resample(method, (X, y), encoding, classes, 0)[0]
        else:
            kept[:] = SMOTEENN(random_state=0).fit_resample(X, y)

    return {"seconds": seconds(work), "note": f"{len(kept[1]):,} rows left"}


def knn(side, name):
    """Fit on 70% of the rows, and predict the rest."""
    X, y, encoding, _ = encoded(name)
    cut = len(y) * 7 // 10
    model = (
        TiedNeighbours(1, encoding.one_hot)
        if side == "ours"
        else KNeighborsClassifier(1, algorithm="brute")
    )
    return seconds(
        lambda: model.fit(X[:cut], y[:cut]).predict(X[cut:]), 3 if len(y) < 20_000 else 1
    )


if __name__ == "__main__":
    main(globals())
