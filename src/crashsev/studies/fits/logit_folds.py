"""A logit's scores on crashes that it was not fitted on."""

import numpy as np

from crashsev.effects.logit_inputs import Observations, Specification
from crashsev.evaluation.metrics import auc
from crashsev.pipeline.logit_result import LogitResult

_LEAST_P = 1e-15  # So that one impossible crash does not make the loss infinite.


def held_out_scores(
    train: Observations, test: Observations, spec: Specification, first_ksi: int
) -> dict[str, float]:
    p = LogitResult.of(train, spec).predict(test.frame).to_numpy()
    y, p = test.y[known := ~np.isnan(p[:, 0])], p[known]
    log_loss = -np.log(p[np.arange(len(y)), y].clip(_LEAST_P)).mean()
    return {"ksi_auc": auc(y >= first_ksi, p[:, first_ksi:].sum(1)), "log_loss": log_loss}
