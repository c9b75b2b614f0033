# docs/pipeline.md describes the stages. `code` writes a fingerprint of each one's code, libraries,
# methods and settings, so a stage reruns only if what it does has changed.
stages:
  code:
    cmd: python src/stage.py code
    # params.yaml is a plain file here. As params, all of it would go in dvc.lock, and slow DVC.
    deps: [src, constraints.txt, params.yaml]
    outs:
      - fingerprints: {cache: false, persist: true}

  fetch:
    foreach: ${run}
    do:
      cmd: python src/stage.py fetch ${item}
      deps: [fingerprints/data.yaml]
      params: [mirror, "datasets.${item}"]
      outs: ["data/${item}/raw"]

  clean:
    foreach: ${run}
    do:
      cmd: python src/stage.py clean ${item}
      deps: [fingerprints/data.yaml, "data/${item}/raw"]
      params: ["datasets.${item}"]
      outs: ["data/${item}/clean"]

  encode:
    foreach: ${run}
    do:
      cmd: python src/stage.py encode ${item}
      deps: [fingerprints/data.yaml, "data/${item}/clean"]
      params: ["datasets.${item}"]
      outs: ["data/${item}/encoded"]

  split:
    foreach: ${run}
    do:
      cmd: python src/stage.py split ${item}
      deps: [fingerprints/data.yaml, &encoded "data/${item}/encoded"]
      params: [split]
      outs: [&split "data/${item}/split.npz"]

  resample:
    foreach: ${run}
    do:
      cmd: python src/stage.py resample ${item}
      deps: [fingerprints/resample.yaml, *encoded, *split]
      outs: ["data/${item}/resampled"]

  train_classical:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_classical ${item}
      deps: [fingerprints/train_classical.yaml, *encoded, *split, "data/${item}/resampled"]
      outs: ["data/${item}/predictions/classical.parquet"]

  train_bilstm:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_bilstm ${item}
      deps: [fingerprints/train_bilstm.yaml, *encoded, *split, "data/${item}/resampled"]
      outs: ["data/${item}/predictions/bilstm.parquet"]

  train_best:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_best ${item}
      deps: [fingerprints/train_best.yaml, *encoded, *split, "data/${item}/raw"]
      outs: ["data/${item}/predictions/best.parquet", "models/${item}"]

  evaluate:
    foreach: ${run}
    do:
      cmd: python src/stage.py evaluate ${item}
      deps: [fingerprints/evaluate.yaml, "data/${item}/predictions"]
      outs: ["data/${item}/results/evaluation.json", "reports/${item}/tables"]
      metrics:
        - metrics/${item}.json: {cache: false}
      plots:
        - reports/${item}/plots/roc.csv:
            {cache: false, template: plots/curves.json, x: false_alarm_rate, y: recall}
        - reports/${item}/plots/precision_recall.csv:
            {cache: false, template: plots/curves.json, x: recall, y: precision}
        - reports/${item}/plots/calibration.csv:
            {cache: false, template: plots/curves.json, x: predicted, y: observed}
        - reports/${item}/plots/training.csv:
            {cache: false, template: plots/curves.json, x: epoch, y: loss}
        - reports/${item}/plots/confusion.csv:
            {cache: false, template: plots/confusion.json, x: predicted, y: actual}

  audit:
    foreach: ${run}
    do:
      cmd: python src/stage.py audit ${item}
      deps: [fingerprints/audit.yaml, *encoded, "data/${item}/clean"]
      params: ["datasets.${item}"]
      outs: ["data/${item}/results/audit.json"]

  explain:
    foreach: ${run}
    do:
      cmd: python src/stage.py explain ${item}
      deps: [fingerprints/explain.yaml, *encoded, *split, "data/${item}/clean", "models/${item}"]
      outs:
        - data/${item}/results/explanation.json
        - data/${item}/results/card.json
        - reports/${item}/explanations

  report:
    foreach: ${run}
    do:
      cmd: python src/stage.py report ${item}
      deps:
        - fingerprints/report.yaml
        - *encoded
        - *split
        - data/${item}/clean
        - data/${item}/predictions
        - data/${item}/results
      outs: ["reports/${item}/report.html", "reports/${item}/README.md", "reports/${item}/figures"]
