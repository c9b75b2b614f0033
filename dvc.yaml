stages:
  fetch:
    foreach: ${run}
    do:
      cmd: python src/stage.py fetch ${item}
      deps:
        - src/stage.py
        - src/crashsev/stages/fetch.py
        - src/crashsev/stages/places.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/params.py
        - src/crashsev/reading
        - src/crashsev/support
      params: [mirror, "datasets.${item}"]
      outs:
        - data/${item}/raw

  clean:
    foreach: ${run}
    do:
      cmd: python src/stage.py clean ${item}
      deps:
        - data/${item}/raw
        - src/stage.py
        - src/crashsev/stages/clean.py
        - src/crashsev/stages/places.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/params.py
        - src/crashsev/reading
        - src/crashsev/support
      params: ["datasets.${item}"]
      outs:
        - data/${item}/clean

  encode:
    foreach: ${run}
    do:
      cmd: python src/stage.py encode ${item}
      deps:
        - data/${item}/clean
        - src/stage.py
        - src/crashsev/stages/encode.py
        - src/crashsev/stages/places.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/params.py
        - src/crashsev/reading
        - src/crashsev/support
      params: ["datasets.${item}"]
      outs:
        - data/${item}/encoded

  split:
    foreach: ${run}
    do:
      cmd: python src/stage.py split ${item}
      deps:
        - data/${item}/encoded
        - src/stage.py
        - src/crashsev/stages/places.py
        - src/crashsev/stages/split.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/params.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/support
      params: [split]
      outs:
        - data/${item}/split.npz

  resample:
    foreach: ${run}
    do:
      cmd: python src/stage.py resample ${item}
      deps:
        - data/${item}/encoded
        - data/${item}/split.npz
        - src/stage.py
        - src/crashsev/stages/places.py
        - src/crashsev/stages/resample.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/experiment.py
        - src/crashsev/models
        - src/crashsev/nn
        - src/crashsev/params.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/support
      params: [seed, split, resamplers, resampling, select, max_rows]
      outs:
        - data/${item}/resampled

  train_classical:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_classical ${item}
      deps:
        - data/${item}/encoded
        - data/${item}/split.npz
        - data/${item}/resampled
        - src/stage.py
        - src/crashsev/stages/places.py
        - src/crashsev/stages/train_classical.py
        - src/crashsev/stages/training.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/experiment.py
        - src/crashsev/models
        - src/crashsev/nn
        - src/crashsev/params.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/support
      params: [seed, resamplers, classical]
      outs:
        - data/${item}/predictions/classical.parquet

  train_bilstm:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_bilstm ${item}
      deps:
        - data/${item}/encoded
        - data/${item}/split.npz
        - data/${item}/resampled
        - src/stage.py
        - src/crashsev/stages/places.py
        - src/crashsev/stages/train_bilstm.py
        - src/crashsev/stages/training.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/experiment.py
        - src/crashsev/models
        - src/crashsev/nn
        - src/crashsev/params.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/support
      params: [seed, resamplers, optimizer, bilstm, dbs_adam, device]
      outs:
        - data/${item}/predictions/bilstm.parquet

  train_best:
    foreach: ${run}
    do:
      cmd: python src/stage.py train_best ${item}
      deps:
        - data/${item}/raw
        - data/${item}/encoded
        - data/${item}/split.npz
        - src/stage.py
        - src/crashsev/stages/places.py
        - src/crashsev/stages/train_best.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/experiment.py
        - src/crashsev/models
        - src/crashsev/nn
        - src/crashsev/params.py
        - src/crashsev/predictor.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/support
      params: [seed, split, best, select, resampling, max_rows, classical, bilstm, dbs_adam, device]
      outs:
        - data/${item}/predictions/best.parquet
        - models/${item}

  evaluate:
    foreach: ${run}
    do:
      cmd: python src/stage.py evaluate ${item}
      deps:
        - data/${item}/predictions/classical.parquet
        - data/${item}/predictions/bilstm.parquet
        - data/${item}/predictions/best.parquet
        - src/stage.py
        - src/crashsev/stages/evaluate.py
        - src/crashsev/stages/places.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/evaluation/metrics.py
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/evaluation/reliability.py
        - src/crashsev/evaluation/summary.py
        - src/crashsev/models
        - src/crashsev/params.py
        - src/crashsev/reading
        - src/crashsev/reporting/tables.py
        - src/crashsev/support
      outs:
        - data/${item}/evaluation.json
        - reports/${item}/tables: {cache: false}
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
      deps:
        - data/${item}/raw
        - src/stage.py
        - src/crashsev/stages/audit.py
        - src/crashsev/stages/places.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/discovery
        - src/crashsev/evaluation/metrics.py
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/models
        - src/crashsev/params.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/support
      params: ["datasets.${item}"]
      outs:
        - data/${item}/audit.json

  explain:
    foreach: ${run}
    do:
      cmd: python src/stage.py explain ${item}
      deps:
        - data/${item}/encoded
        - data/${item}/split.npz
        - models/${item}
        - src/stage.py
        - src/crashsev/stages/explain.py
        - src/crashsev/stages/places.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/evaluation/bands.py
        - src/crashsev/evaluation/effects.py
        - src/crashsev/evaluation/explanation.py
        - src/crashsev/evaluation/importance.py
        - src/crashsev/evaluation/metrics.py
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/evaluation/significance.py
        - src/crashsev/models
        - src/crashsev/params.py
        - src/crashsev/predictor.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/reporting/tables.py
        - src/crashsev/support
      outs:
        - data/${item}/explanation.json
        - reports/${item}/explanations: {cache: false}

  report:
    foreach: ${run}
    do:
      cmd: python src/stage.py report ${item}
      deps:
        - data/${item}/clean
        - data/${item}/encoded
        - data/${item}/split.npz
        - models/${item}
        - data/${item}/predictions/best.parquet
        - data/${item}/evaluation.json
        - data/${item}/explanation.json
        - data/${item}/audit.json
        - src/stage.py
        - src/crashsev/stages/places.py
        - src/crashsev/stages/report.py
        - src/crashsev/config.py
        - src/crashsev/datasets
        - src/crashsev/discovery
        - src/crashsev/evaluation/bands.py
        - src/crashsev/evaluation/effects.py
        - src/crashsev/evaluation/explanation.py
        - src/crashsev/evaluation/importance.py
        - src/crashsev/evaluation/metrics.py
        - src/crashsev/evaluation/predictions.py
        - src/crashsev/evaluation/significance.py
        - src/crashsev/models
        - src/crashsev/params.py
        - src/crashsev/predictor.py
        - src/crashsev/preparation
        - src/crashsev/reading
        - src/crashsev/reporting/figures.py
        - src/crashsev/reporting/maps.py
        - src/crashsev/reporting/report.py
        - src/crashsev/reporting/style.py
        - src/crashsev/reporting/tables.py
        - src/crashsev/reporting/templates
        - src/crashsev/reporting/wording.py
        - src/crashsev/support
      outs:
        - reports/${item}/report.html: {cache: false}
        - reports/${item}/README.md: {cache: false}
        - reports/${item}/figures: {cache: false}
