# docs/pipeline.md describes the stages. Each is handed only the settings under its `params`, and
# a test checks its `deps` against what it imports.
stages:
  check:
    cmd: python src/stage.py check
    deps: [params.yaml, src, constraints.txt]

  fetch:
    foreach: ${run}
    do:
      cmd: python src/stage.py fetch ${item}
      params: [mirror, "datasets.${item}"]
      deps:
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/preparing.py
        - src/crashsev/preprocessing/splitting.py
      outs:
        - data/${item}/raw

  clean:
    foreach: ${run}
    do:
      cmd: python src/stage.py clean ${item}
      params: ["datasets.${item}"]
      deps:
        - data/${item}/raw
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/preparing.py
        - src/crashsev/preprocessing/splitting.py
      outs:
        - data/${item}/clean

  encode:
    foreach: ${run}
    do:
      cmd: python src/stage.py encode ${item}
      params: ["datasets.${item}"]
      deps:
        - data/${item}/clean
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/preparing.py
        - src/crashsev/preprocessing/splitting.py
      outs:
        - data/${item}/encoded

  split:
    foreach: ${run}
    do:
      cmd: python src/stage.py split ${item}
      params: [split]
      deps:
        - data/${item}/encoded
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/preparing.py
        - src/crashsev/preprocessing/splitting.py
      outs:
        - data/${item}/split

  resample:
    foreach: ${run}
    do:
      cmd: python src/stage.py resample ${item}
      params: [seed, split, max_rows, select, resamplers, resampling, custom]
      deps:
        - data/${item}/split
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/training.py
        - src/crashsev/preprocessing
        - src/crashsev/models
        - src/custom
      outs:
        - data/${item}/resampled

  train_classical:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_classical ${item}
      params: [seed, resamplers, resampling, classical, custom]
      deps:
        - data/${item}/resampled
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/training.py
        - src/crashsev/preprocessing
        - src/crashsev/models
        - src/custom
      outs:
        - data/${item}/predictions/classical.parquet

  train_bilstm:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_bilstm ${item}
      params: [seed, resamplers, resampling, optimizer, device, bilstm, dbs_adam, custom]
      deps:
        - data/${item}/resampled
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/training.py
        - src/crashsev/preprocessing
        - src/crashsev/models
        - src/crashsev/nn
        - src/custom
      outs:
        - data/${item}/predictions/bilstm.parquet

  train_best:
    # Any model may be one of its candidates.
    foreach: ${run}
    do:
      cmd: python src/stage.py train_best ${item}
      params: [seed, split, max_rows, select, best, resampling, classical, device, bilstm, dbs_adam, custom]
      deps:
        - data/${item}/split
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/training.py
        - src/crashsev/preprocessing
        - src/crashsev/models
        - src/crashsev/nn
        - src/custom
      outs:
        - data/${item}/predictions/best.parquet
        - models/${item}

  evaluate:
    foreach: ${run}
    do:
      cmd: python src/stage.py evaluate ${item}
      params: [split.score]
      deps:
        - data/${item}/predictions
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/scoring.py
        - src/crashsev/models
        - src/crashsev/evaluation
        - src/crashsev/reporting
      outs:
        - data/${item}/evaluation
        - reports/${item}/tables
      metrics:
        - metrics/headline/${item}.json: {cache: false}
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
      params: [split]
      deps:
        - data/${item}/split
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/explaining.py
        - src/crashsev/preprocessing
        - src/crashsev/models
        - src/crashsev/evaluation
        - src/crashsev/auditing
        - src/crashsev/effects
        - src/crashsev/safety
        - src/crashsev/reporting
      outs:
        - data/${item}/audit

  explain:
    foreach: ${run}
    do:
      cmd: python src/stage.py explain ${item}
      params: [split]
      deps:
        - data/${item}/audit
        - models/${item}
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/explaining.py
        - src/crashsev/preprocessing
        - src/crashsev/models
        - src/crashsev/evaluation
        - src/crashsev/auditing
        - src/crashsev/effects
        - src/crashsev/safety
        - src/crashsev/reporting
        - src/crashsev/nn
      outs:
        - data/${item}/explanation
        - reports/${item}/explanations

  report:
    foreach: ${run}
    do:
      cmd: python src/stage.py report ${item}
      params: [split, custom]
      deps:
        - data/${item}/evaluation
        - data/${item}/explanation
        - src/stage.py
        - constraints.txt
        - src/crashsev/support
        - src/crashsev/io
        - src/crashsev/schema
        - src/crashsev/settings
        - src/crashsev/data
        - src/crashsev/pipeline/stage.py
        - src/crashsev/pipeline/publishing.py
        - src/crashsev/preprocessing
        - src/crashsev/models
        - src/crashsev/evaluation
        - src/crashsev/auditing
        - src/crashsev/effects
        - src/crashsev/safety
        - src/crashsev/reporting
        - src/crashsev/nn/methods.yaml
      outs:
        - reports/${item}/report.html
        - reports/${item}/brief.html
        - reports/${item}/README.md
        - reports/${item}/figures
