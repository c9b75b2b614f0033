"""Training and testing by a plan, and gathering the result."""

from crashsev.auditing.findings import Finding, audit
from crashsev.data.loading import LoadedData
from crashsev.evaluation.explanation import explain
from crashsev.evaluation.summary import summarise
from crashsev.models.saved_model import Model
from crashsev.pipeline.result import Result
from crashsev.pipeline.survey import survey
from crashsev.pipeline.trials import run_trials
from crashsev.preprocessing.splitting import TrainTestPlan, visible
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError, quoted
from crashsev.support.progress import doing


def train_and_test(
    source: LoadedData,
    screened: LoadedData,
    kept_leaks: dict[str, str],
    plan: TrainTestPlan,
    settings: Settings,
    call: str,
) -> Result:
    """`screened` is the `source` less the columns that the saved model may not use."""
    seen = screened[visible(screened.data, settings.split)]
    findings = audit(seen, kept_leaks, measure=False)
    for finding in findings:
        if finding.kind == "resampled" and source.drafted:
            advice = "Give the original rows, and to resample safely, add -S best.resampler=smote."
            raise InputError(f"{finding.message} {advice}")
    best, predictions, trials, missed = run_trials(source, screened, plan, settings)
    if missed:
        message = (
            f"The screen left out {quoted(missed)} given all the rows, but not in every fold. The "
            "scores may be a little high: for fair ones, leave that out with --exclude."
        )
        findings.insert(0, Finding("gives_target_away", "warning", message, missed))
    train = screened.data[plan.final]
    doing("Scoring and explaining the models")
    tables = summarise(predictions) | explain(best, trials, train.inputs)
    doing("Ranking places and conditions")
    tables |= survey(seen)
    model = Model.of(best, train, source.records.sha256)
    return Result(
        model=model,
        card=model.card,
        row_counts=source.records.counts,
        rows=seen.data,
        train=train,
        test=screened.data[plan.tested],
        predictions=predictions,
        tables=tables,
        findings=findings,
        command=call,
        labels=settings.labels(),
        split=settings.split,
    )
