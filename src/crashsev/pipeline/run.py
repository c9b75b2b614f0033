"""One whole run in memory, as `crashsev.fit` makes it, from the steps that the stages take."""

from functools import partial

from crashsev.auditing.findings import Finding, audit, held_back
from crashsev.auditing.leaks import screen
from crashsev.data.loaded import LoadedData
from crashsev.effects.tables import effects
from crashsev.evaluation.summary import summarise
from crashsev.models.best import borrowable
from crashsev.models.saved_model import Model
from crashsev.pipeline.explaining import describe, explanations
from crashsev.pipeline.result import Result
from crashsev.pipeline.trials import run_trials
from crashsev.preprocessing.splitting import TrainTestPlan, visible
from crashsev.safety.centre_lines import CentreLines
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError, quoted
from crashsev.support.parallel import meanwhile
from crashsev.support.progress import doing


def run(
    source: LoadedData,
    plan: TrainTestPlan,
    settings: Settings,
    command: str,
    verbose: bool,
    roads: CentreLines | None,
) -> Result:
    # Only training rows have a say in which columns are used. Declared ones are the user's choice.
    doing("Screening the columns for leaks")
    leaks = screen(source.data[plan.final])
    screened = source.screened(leaks) if source.drafted else source
    held = held_back(source.data[plan.final], screened.data.declaration.inputs)
    if verbose:
        print(*screened.decisions(), *held, sep="\n", flush=True)
    seen = screened[visible(screened.data, settings.split)]
    kept_leaks = {n: why for n, why in leaks.items() if n in screened.data.declaration.inputs}
    train = screened.data[plan.final]
    # The effects are nearly all matrix products, which leave Python free for the rest.
    with meanwhile(partial(effects, seen.data.without_rare_levels())) as of_effects:
        findings = held + audit(seen, kept_leaks, measure=False)
        _refuse_resampled_rows(findings, source)
        best, predictions, trials, missed = run_trials(source, screened, plan, settings)
        model = Model.of(best, train, source.records, borrowable(train, settings))
        doing("Scoring the models")
        tables = summarise(predictions) | explanations(screened, best, trials)
        tables |= describe(seen, roads) | of_effects()
    if missed:
        message = (
            f"The screen left out {quoted(missed)} given all the rows, but not in every fold. The "
            "scores may be a little high: for fair ones, leave that out with --exclude."
        )
        findings.insert(0, Finding("gives_target_away", "warning", message, missed))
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
        command=command,
        labels=settings.labels(),
        split=settings.split,
        roads=roads,
    )


def _refuse_resampled_rows(findings: list[Finding], source: LoadedData) -> None:
    for finding in findings:
        if finding.kind == "resampled" and source.drafted:
            advice = "Give the original rows, and to resample safely, add -S best.resampler=smote."
            raise InputError(f"{finding.message} {advice}")
