"""Fitting `best` on a real source's training rows: by this code, or by CatBoost."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from common import dataset, main, seconds
from crashsev.data.dataset import Dataset
from crashsev.data.sources import mirror_folder
from crashsev.schema.declaration import builtin
from crashsev.settings.sections import Settings


def save_sources(folder):
    """The screened training rows of each."""
    from crashsev.auditing.leaks import screen
    from crashsev.preprocessing.splitting import train_test
    from crashsev.studies import real

    for name in (*real.BUILT_IN, *(name for name in real.described() if name != "addis_file")):
        source = None if name in real.BUILT_IN else real.opened(name, mirror_folder())
        data = source.without(screen(source.data)).data if source else dataset(name)
        train = train_test(data, Settings().split)[0]
        declared = train.declaration.model_dump(include={"order", "ksi", "coordinates"})
        rows = {key: getattr(train, key) for key in ("inputs", "y", "groups", "row", "classes")}
        Path(folder, f"{name}.pkl").write_bytes(pickle.dumps((declared, rows)))
    return {}


def _load(path):
    declared, rows = pickle.loads(Path(path).read_bytes())
    return Dataset(declaration=builtin("simulated").model_copy(update=declared), **rows)


def best(path):
    import lightgbm  # noqa: F401  So that neither side times its import.

    from crashsev.models.best import fit_best

    train = _load(path)
    return seconds(lambda: fit_best(train, Settings()), repeats=3 if len(train) < 20_000 else 1)


def catboost(path):
    """One fit for KSI alone, at its defaults, stopped on 15% of the rows."""
    from catboost import CatBoostClassifier, Pool

    from crashsev.preprocessing.splitting import stratified

    train = _load(path)
    X = pd.DataFrame({name: getattr(v, "codes", v) for name, v in train.inputs.items()})
    rows = Pool(X, train.is_ksi.astype(np.int8), list(X.select_dtypes("integer")))
    kept, held = map(rows.slice, stratified(train.y, train.groups, 0.15, 0))
    model = CatBoostClassifier(early_stopping_rounds=50, verbose=False, allow_writing_files=False)
    return seconds(lambda: model.fit(kept, eval_set=held))


if __name__ == "__main__":
    main(globals())
