# The long runs: `dvc repro studies/dvc.yaml`. After an edit, `make spot-check` says if that is needed.
# Their files in metrics/ are plain outputs, as DVC would give each of their thousands of figures a
# column in `dvc exp show`. With `persist`, a study that fails leaves its last results in place.
stages:
  dbs_adam:
    wdir: ..
    cmd: python src/stage.py study dbs_adam
    params: [studies.dbs_adam, datasets, custom]
    deps: &code
      - src/stage.py
      - constraints.txt
      - src/custom
      - src/crashsev/support
      - src/crashsev/io
      - src/crashsev/schema
      - src/crashsev/settings
      - src/crashsev/data
      - src/crashsev/preprocessing
      - src/crashsev/models
      - src/crashsev/nn
      - src/crashsev/evaluation
      - src/crashsev/auditing
      - src/crashsev/effects
      - src/crashsev/safety
      - src/crashsev/reporting/logit_summary.py
      - src/crashsev/reporting/logit_tables.py
      - src/crashsev/reporting/style.py
      - src/crashsev/reporting/tables.py
      - src/crashsev/reporting/wording.py
      - src/crashsev/pipeline/stage.py
      - src/crashsev/pipeline/checking.py
      - src/crashsev/pipeline/logit_result.py
      - src/crashsev/pipeline/observing.py
      - src/crashsev/pipeline/output.py
      - src/crashsev/pipeline/training.py
      - src/crashsev/pipeline/trials.py
      - src/crashsev/studies
    outs:
      - reports/studies/dbs_adam: {cache: false, persist: true}
      - metrics/studies/dbs_adam.json: {cache: false, persist: true}

  fair_trial:
    wdir: ..
    cmd: python src/stage.py study fair_trial
    params: [studies.fair_trial, studies.dbs_adam.optimizers, split, datasets, custom]
    deps: *code
    outs:
      - reports/studies/fair_trial: {cache: false, persist: true}
      - metrics/studies/fair_trial.json: {cache: false, persist: true}

  rumc:
    wdir: ..
    cmd: python src/stage.py study rumc
    params: [studies.rumc, datasets, custom]
    deps: *code
    outs:
      - reports/studies/rumc: {cache: false, persist: true}
      - metrics/studies/rumc.json: {cache: false, persist: true}

  leak_ladder:
    wdir: ..
    cmd: python src/stage.py study leak_ladder
    params: [studies.leak_ladder, datasets, custom]
    deps: *code
    outs:
      - reports/studies/leak_ladder: {cache: false, persist: true}
      - metrics/studies/leak_ladder.json: {cache: false, persist: true}

  leaderboard:
    wdir: ..
    cmd: python src/stage.py study leaderboard
    params: [studies.leaderboard, datasets, custom]
    deps: *code
    outs:
      - reports/studies/leaderboard: {cache: false, persist: true}
      - metrics/studies/leaderboard.json: {cache: false, persist: true}

  comparison:
    wdir: ..
    cmd: python src/stage.py study comparison
    params: [studies.comparison, split, datasets, custom]
    deps: *code
    outs:
      - reports/studies/comparison: {cache: false, persist: true}
      - metrics/studies/comparison.json: {cache: false, persist: true}

  seed_margins:
    wdir: ..
    cmd: python src/stage.py study seed_margins
    params:
      [studies.reseeds, run, datasets, seed, optimizer, device, resamplers, max_rows, split, select,
       resampling, classical, bilstm, dbs_adam, best, custom]
    deps: *code
    outs:
      - reports/studies/seed_margins: {cache: false, persist: true}
      - metrics/studies/seed_margins.json: {cache: false, persist: true}

  sites:
    wdir: ..
    cmd: python src/stage.py study sites
    params: [datasets.york, datasets.gb_linked]
    deps: *code
    outs:
      - reports/studies/sites: {cache: false, persist: true}
      - metrics/studies/sites.json: {cache: false, persist: true}

  corridors:
    wdir: ..
    cmd: python src/stage.py study corridors
    params: [datasets.york, datasets.gb_linked]
    deps: *code
    outs:
      - reports/studies/corridors: {cache: false, persist: true}
      - metrics/studies/corridors.json: {cache: false, persist: true}

  before_after:
    wdir: ..
    cmd: python src/stage.py study before_after
    params: [datasets.york, datasets.gb_linked]
    deps: *code
    outs:
      - reports/studies/before_after: {cache: false, persist: true}
      - metrics/studies/before_after.json: {cache: false, persist: true}

  trust:
    wdir: ..
    cmd: python src/stage.py study trust
    deps: *code
    outs:
      - reports/studies/trust: {cache: false, persist: true}
      - metrics/studies/trust.json: {cache: false, persist: true}

  logit:
    wdir: ..
    cmd: python src/stage.py study logit
    params: [studies.logit, datasets]
    deps: *code
    outs:
      - reports/studies/logit: {cache: false, persist: true}
      - metrics/studies/logit.json: {cache: false, persist: true}

  # Last, as it alone needs CatBoost.
  countries:
    wdir: ..
    cmd: python src/stage.py study countries
    params: [datasets.addis, datasets.york, datasets.york_linked, datasets.gb_linked]
    deps: *code
    outs:
      - reports/studies/countries: {cache: false, persist: true}
      - metrics/studies/countries.json: {cache: false, persist: true}
