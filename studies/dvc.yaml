# The long runs: `dvc repro studies/dvc.yaml`. docs/papers.md and docs/models.md discuss them.
stages:
  check:
    wdir: ..
    cmd: python src/stage.py check studies
    deps:
      - src/stage.py
      - src/crashsev/stages/check.py
      - src/crashsev/config.py
      - src/crashsev/datasets
      - src/crashsev/params.py
      - src/crashsev/reading
      - src/crashsev/support
    params: [datasets, studies, run, seed, resamplers, max_rows, split, select, resampling, classical, bilstm, dbs_adam, best, device]
    outs:
      - studies/params.checked: {cache: false}

  dbs_adam:
    wdir: ..
    cmd: python src/stage.py study dbs_adam
    deps:
      - studies/params.checked
      - src/stage.py
      - src/crashsev/stages/study.py
      - src/crashsev/config.py
      - src/crashsev/datasets
      - src/crashsev/evaluation/importance.py
      - src/crashsev/evaluation/metrics.py
      - src/crashsev/evaluation/predictions.py
      - src/crashsev/evaluation/significance.py
      - src/crashsev/experiment.py
      - src/crashsev/models
      - src/crashsev/nn
      - src/crashsev/params.py
      - src/crashsev/preparation
      - src/crashsev/reading
      - src/crashsev/reporting/style.py
      - src/crashsev/reporting/tables.py
      - src/crashsev/studies/dbs_adam.py
      - src/crashsev/studies/fits
      - src/crashsev/studies/optimizers.py
      - src/crashsev/studies/premise.py
      - src/crashsev/studies/published.csv
      - src/crashsev/studies/runner.py
      - src/crashsev/studies/study.py
      - src/crashsev/support
    params: [datasets, studies.dbs_adam]
    outs:
      - reports/studies/dbs_adam: {cache: false}
    metrics:
      - metrics/studies/dbs_adam.json: {cache: false}

  fair_trial:
    wdir: ..
    cmd: python src/stage.py study fair_trial
    deps:
      - studies/params.checked
      - src/stage.py
      - src/crashsev/stages/study.py
      - src/crashsev/config.py
      - src/crashsev/datasets
      - src/crashsev/evaluation/importance.py
      - src/crashsev/evaluation/metrics.py
      - src/crashsev/evaluation/predictions.py
      - src/crashsev/evaluation/significance.py
      - src/crashsev/experiment.py
      - src/crashsev/models
      - src/crashsev/nn
      - src/crashsev/params.py
      - src/crashsev/preparation
      - src/crashsev/reading
      - src/crashsev/reporting/tables.py
      - src/crashsev/studies/fair_trial.py
      - src/crashsev/studies/fits
      - src/crashsev/studies/optimizers.py
      - src/crashsev/studies/runner.py
      - src/crashsev/studies/study.py
      - src/crashsev/support
    params: [datasets, studies.fair_trial, studies.dbs_adam.optimizers]
    outs:
      - reports/studies/fair_trial: {cache: false}
    metrics:
      - metrics/studies/fair_trial.json: {cache: false}

  rumc:
    wdir: ..
    cmd: python src/stage.py study rumc
    deps:
      - studies/params.checked
      - src/stage.py
      - src/crashsev/stages/study.py
      - src/crashsev/config.py
      - src/crashsev/datasets
      - src/crashsev/evaluation/importance.py
      - src/crashsev/evaluation/metrics.py
      - src/crashsev/evaluation/predictions.py
      - src/crashsev/experiment.py
      - src/crashsev/models
      - src/crashsev/nn
      - src/crashsev/params.py
      - src/crashsev/preparation
      - src/crashsev/reading
      - src/crashsev/reporting/style.py
      - src/crashsev/reporting/tables.py
      - src/crashsev/studies/fits
      - src/crashsev/studies/published.csv
      - src/crashsev/studies/rumc.py
      - src/crashsev/studies/runner.py
      - src/crashsev/studies/study.py
      - src/crashsev/support
    params: [datasets, studies.rumc]
    outs:
      - reports/studies/rumc: {cache: false}
    metrics:
      - metrics/studies/rumc.json: {cache: false}

  leak_ladder:
    wdir: ..
    cmd: python src/stage.py study leak_ladder
    deps:
      - studies/params.checked
      - src/stage.py
      - src/crashsev/stages/study.py
      - src/crashsev/config.py
      - src/crashsev/datasets
      - src/crashsev/evaluation/importance.py
      - src/crashsev/evaluation/metrics.py
      - src/crashsev/evaluation/predictions.py
      - src/crashsev/experiment.py
      - src/crashsev/models
      - src/crashsev/nn
      - src/crashsev/params.py
      - src/crashsev/preparation
      - src/crashsev/reading
      - src/crashsev/reporting/style.py
      - src/crashsev/reporting/tables.py
      - src/crashsev/studies/fits
      - src/crashsev/studies/leak_ladder.py
      - src/crashsev/studies/runner.py
      - src/crashsev/studies/study.py
      - src/crashsev/support
    params: [datasets, studies.leak_ladder]
    outs:
      - reports/studies/leak_ladder: {cache: false}
    metrics:
      - metrics/studies/leak_ladder.json: {cache: false}

  leaderboard:
    wdir: ..
    cmd: python src/stage.py study leaderboard
    deps:
      - studies/params.checked
      - src/stage.py
      - src/crashsev/stages/study.py
      - src/crashsev/config.py
      - src/crashsev/datasets
      - src/crashsev/evaluation/bands.py
      - src/crashsev/evaluation/effects.py
      - src/crashsev/evaluation/importance.py
      - src/crashsev/evaluation/metrics.py
      - src/crashsev/evaluation/predictions.py
      - src/crashsev/evaluation/reliability.py
      - src/crashsev/evaluation/significance.py
      - src/crashsev/experiment.py
      - src/crashsev/models
      - src/crashsev/nn
      - src/crashsev/params.py
      - src/crashsev/preparation
      - src/crashsev/reading
      - src/crashsev/reporting/tables.py
      - src/crashsev/studies/fits
      - src/crashsev/studies/leaderboard.py
      - src/crashsev/studies/runner.py
      - src/crashsev/studies/study.py
      - src/crashsev/support
    params: [datasets, studies.leaderboard]
    outs:
      - reports/studies/leaderboard: {cache: false}
    metrics:
      - metrics/studies/leaderboard.json: {cache: false}

  seed_margins:
    wdir: ..
    cmd: python src/stage.py study seed_margins
    deps:
      - studies/params.checked
      - src/stage.py
      - src/crashsev/stages/study.py
      - src/crashsev/config.py
      - src/crashsev/datasets
      - src/crashsev/evaluation/bands.py
      - src/crashsev/evaluation/effects.py
      - src/crashsev/evaluation/importance.py
      - src/crashsev/evaluation/metrics.py
      - src/crashsev/evaluation/predictions.py
      - src/crashsev/evaluation/reliability.py
      - src/crashsev/evaluation/significance.py
      - src/crashsev/experiment.py
      - src/crashsev/models
      - src/crashsev/nn
      - src/crashsev/params.py
      - src/crashsev/preparation
      - src/crashsev/reading
      - src/crashsev/reporting/tables.py
      - src/crashsev/studies/fits
      - src/crashsev/studies/runner.py
      - src/crashsev/studies/seed_margins.py
      - src/crashsev/studies/study.py
      - src/crashsev/support
    params: [datasets, studies.reseeds, run, seed, resamplers, max_rows, split, select, resampling, classical, bilstm, dbs_adam, best, device]
    outs:
      - reports/studies/seed_margins: {cache: false}
    metrics:
      - metrics/studies/seed_margins.json: {cache: false}
