# The long runs: `dvc repro studies/dvc.yaml`. Their files in metrics/ are plain outputs, as DVC
# would give each of their thousands of figures a column in `dvc exp show`.
stages:
  dbs_adam:
    wdir: ..
    cmd: python src/stage.py study dbs_adam
    deps: [fingerprints/studies/dbs_adam.yaml]
    params: [studies.dbs_adam]
    outs:
      - reports/studies/dbs_adam: {cache: false}
      - metrics/studies/dbs_adam.json: {cache: false}

  fair_trial:
    wdir: ..
    cmd: python src/stage.py study fair_trial
    deps: [fingerprints/studies/fair_trial.yaml]
    params: [studies.fair_trial, studies.dbs_adam.optimizers]
    outs:
      - reports/studies/fair_trial: {cache: false}
      - metrics/studies/fair_trial.json: {cache: false}

  rumc:
    wdir: ..
    cmd: python src/stage.py study rumc
    deps: [fingerprints/studies/rumc.yaml]
    params: [studies.rumc]
    outs:
      - reports/studies/rumc: {cache: false}
      - metrics/studies/rumc.json: {cache: false}

  leak_ladder:
    wdir: ..
    cmd: python src/stage.py study leak_ladder
    deps: [fingerprints/studies/leak_ladder.yaml]
    params: [studies.leak_ladder]
    outs:
      - reports/studies/leak_ladder: {cache: false}
      - metrics/studies/leak_ladder.json: {cache: false}

  leaderboard:
    wdir: ..
    cmd: python src/stage.py study leaderboard
    deps: [fingerprints/studies/leaderboard.yaml]
    params: [studies.leaderboard]
    outs:
      - reports/studies/leaderboard: {cache: false}
      - metrics/studies/leaderboard.json: {cache: false}

  comparison:
    wdir: ..
    cmd: python src/stage.py study comparison
    deps: [fingerprints/studies/comparison.yaml]
    params: [studies.comparison]
    outs:
      - reports/studies/comparison: {cache: false}
      - metrics/studies/comparison.json: {cache: false}

  seed_margins:
    wdir: ..
    cmd: python src/stage.py study seed_margins
    deps: [fingerprints/studies/seed_margins.yaml]
    params: [studies.reseeds]
    outs:
      - reports/studies/seed_margins: {cache: false}
      - metrics/studies/seed_margins.json: {cache: false}

  sites:
    wdir: ..
    cmd: python src/stage.py study sites
    deps: [fingerprints/studies/checks.yaml]
    outs:
      - reports/studies/sites: {cache: false}
      - metrics/studies/sites.json: {cache: false}

  trust:
    wdir: ..
    cmd: python src/stage.py study trust
    deps: [fingerprints/studies/checks.yaml]
    outs:
      - reports/studies/trust: {cache: false}
      - metrics/studies/trust.json: {cache: false}

  # Last, as it alone needs CatBoost.
  countries:
    wdir: ..
    cmd: python src/stage.py study countries
    deps: [fingerprints/studies/checks.yaml]
    outs:
      - reports/studies/countries: {cache: false}
      - metrics/studies/countries.json: {cache: false}
