"""Training and testing by a plan, and gathering the result."""

from crashsev.analysis.survey import survey
from crashsev.api.result import Result
from crashsev.api.trials import run_trials
from crashsev.config import Settings
from crashsev.discovery.audit import Finding, audit
from crashsev.discovery.opening import SourceData
from crashsev.evaluation.explanation import explain
from crashsev.evaluation.summary import summarise
from crashsev.predictor import Model
from crashsev.preparation.splitting import visible
from crashsev.preparation.trials import Plan
from crashsev.support.errors import quoted


def train_and_test(
    source: SourceData,
    screened: SourceData,
    kept_leaks: dict[str, str],
    plan: Plan,
    settings: Settings,
    call: str,
) -> Result:
    """`screened` is the `source` less the columns that the saved model may not use."""
    seen = screened[visible(screened.data, settings.split)]
    findings = audit(seen, kept_leaks, measure=False)
    best, predictions, trials, missed = run_trials(source, screened, plan, settings)
    if missed:
        message = (
            f"The screen left out {quoted(missed)} given all the rows, but not in every fold. The "
            "scores may be a little high: for fair ones, leave that out with --exclude."
        )
        findings.insert(0, Finding("gives_target_away", "warning", message, missed))
    train = screened.data[plan.final]
    return Result(
        model=Model.of(best, train, source.sha256),
        ledger=source.records.ledger,
        rows=seen.data,
        train=train,
        test=screened.data[plan.tested],
        predictions=predictions,
        tables=summarise(predictions) | explain(best, trials, train.inputs) | survey(seen),
        findings=findings,
        command=call,
        labels=settings.labels(),
        split=settings.split,
    )
