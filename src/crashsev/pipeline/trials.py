"""Training and testing by a plan: on one hold-out, or on folds that each have their own screen."""

from dataclasses import replace

from crashsev.auditing.leaks import screen
from crashsev.data.loaded import LoadedData
from crashsev.models.best import borrowable, fit_best, fit_borrowed
from crashsev.models.ensemble import Ensemble, Trial
from crashsev.models.predictions import Predictions, Run
from crashsev.models.side_by_side import predict_majority
from crashsev.pipeline.training import train_all
from crashsev.preprocessing.splitting import TrainTestPlan
from crashsev.settings.sections import Settings
from crashsev.support.errors import noting_warnings
from crashsev.support.progress import doing


def run_trials(
    source: LoadedData, screened: LoadedData, plan: TrainTestPlan, settings: Settings
) -> tuple[Ensemble, Predictions, list[Trial], list[str]]:
    """The model to save, the predictions, the trials' models, and leaks that a fold kept."""
    final, test = screened.data[plan.final], screened.data[plan.tested]
    names, borrowed = settings.classical.models, fit_borrowed(borrowable(final, settings), settings)
    # Not one for each fold: their shares differ a little, which would give it a ranking.
    baseline = predict_majority(final, test)
    if len(plan.trials) == 1:
        doing(f"Training on {len(final):,} rows")
        best, runs = train_all(final, test, names, settings, borrowed)
        return best, Predictions.on(test, runs | baseline), [(best, test)], []

    trials, folds, missed = [], [], dict[str, None]()
    for number, (kept, held) in enumerate(plan.trials, 1):
        doing(f"Training, fold {number} of {len(plan.trials)}")
        unseen = source.data[held]
        train = source.screened(screen(source.data[kept])) if source.drafted else source
        model, runs = train_all(train.data[kept], unseen, names, settings, borrowed)
        trials.append((model, unseen))
        folds.append(runs)
        used = train.data.declaration.inputs
        missed |= {name: None for name in used if name not in final.declaration.inputs}
    doing("Training on all the rows")
    with noting_warnings() as warned:
        best = fit_best(final, settings, borrowed)
    about = {name: run.about for name, run in folds[0].items()}
    chosen = "best", settings.best.resampler
    about[chosen] |= {"members": best.members, "warnings": warned}
    runs = {name: Run.pooled([fold[name] for fold in folds], about[name]) for name in about}
    runs[chosen].saved = best.decide(best.predict_proba(test.inputs))
    predictions = Predictions.on(test, runs | baseline)
    return best, replace(predictions, cross_validated=True), trials, list(missed)
