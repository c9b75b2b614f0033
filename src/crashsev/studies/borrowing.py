"""The model of the rows that a study's data set borrows."""

from functools import partial

from crashsev.models.best import borrowable, fit_borrowed
from crashsev.models.ensemble import Members
from crashsev.preprocessing.splitting import train_test
from crashsev.studies.fits.variant import Variant
from crashsev.studies.study import Study


def borrowed_model(study: Study, variant: Variant) -> Members | None:
    """One serves every split by crash, as it never sees a local row."""
    if not (variant.borrow and study.data(variant.dataset).borrowed):
        return None
    data, variant = study.rows_for(variant, borrowing=True)
    rows = borrowable(train_test(data, variant.split)[0], variant)
    # Only these settings bear on it, so all variants that share them share the fit.
    settings = Variant(model="lightgbm", seed=variant.seed, select=variant.select)
    job = partial(fit_borrowed, rows, settings)
    return study.runner.run(f"{variant.dataset}'s borrowed model", {0: job})[0]
