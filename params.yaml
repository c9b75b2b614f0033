# docs/pipeline.md describes every key.
mirror: ../shared/data
run: [addis, york]

seed: 0
optimizer: adam # adam, dbs_adam, amsgrad, adamw, adabound or sgd
device: auto
# none, undersample, smote, smote_nc, adasyn, smote_enn, class_weight, threshold,
# or paper: the method of the data set's own paper
resamplers: [none, paper]
max_rows: 200000

split:
  by: null # crash or date; null is the data set's own
  test_size: null # null is the data set's own
  validation_size: 0.15
  seed: 0
  score: test # or validation, to tune without the test rows

select:
  method: none # none, correlation, forest or anova
  keep: 10

resampling:
  neighbours: 5
  grow: all # all or rarest
  enn: vote # vote or unanimous

classical:
  models: [random_tree, knn, logistic, random_forest, balanced_forest, ordered_logit, lightgbm]
  k: 1
  trees: 100
  attributes: null # null is WEKA's rule, which gives 5 of York's 17

bilstm:
  network: paper # or your own torch.nn.Module, by its name under custom
  units: [256, 128]
  dense: 64
  merge: sum # sum, concat or forward
  dropout: 0.4
  standardise: true # z-score one-hot columns too
  loss: focal # focal, weighted or cross_entropy
  focal_gamma: 2.0
  focal_alpha: 0.25
  lr: 0.001
  batch_size: 32
  max_epochs: 30
  patience: 6
  monitor: auto # macro_f1 or loss; auto is macro_f1 after oversampling, and else the training loss

dbs_adam:
  form: equations # equations or algorithm
  alpha: 0.5
  beta: 0.9
  d_min: 0.1
  d_max: 1.0
  z_max: 5.0

best:
  candidates: [ridge, lightgbm, ksi_boost]
  optimizer: adam # used only if bilstm is a candidate
  resampler: none
  folds: 5
  rule: macro_f1 # macro_f1, balanced_accuracy, least_cost, recall_floor or likeliest
  recall_floor: 0.95

# Your own methods, whose names then work wherever a built-in's do. See docs/your-methods.md.
# To add some, replace the {} with lines such as these:
#   mlp: {class: sklearn.neural_network.MLPClassifier, params: {hidden_layer_sizes: [64]}}
#   deep_boost: {base: lightgbm, params: {num_leaves: 63}}
custom: {}

# To add your own, paste the dataset.yaml that `crashsev fit` wrote, and add its name to `run`.
datasets:
  addis: {base: addis}
  york: {base: york}
  york_linked: {base: york_linked}
  gb_linked: {base: gb_linked}
  simulated: {base: simulated}

# For `dvc repro studies/dvc.yaml`. A variant takes the keys above, and starts from their defaults.
studies:
  # cluster: a Dask scheduler's address. Without one, this machine's cores are used.

  comparison:
    run: [york]
    splits: 10
    baseline: lightgbm
    variants:
      lightgbm: {model: lightgbm}
      best: {model: best}

  dbs_adam:
    seeds: [42, 123, 456, 789, 1024]
    sweep_seeds: 2
    # On addis_casualty, the paper's own 63 inputs, the unanimous rule comes nearest its counts.
    common: {resamplers: [smote_enn], resampling: {enn: unanimous}}
    variants:
      experiment_1:
        run: [addis_casualty_4]
        resamplers: [adasyn]
        resampling: {grow: rarest}
        bilstm: {units: [64, 32], dense: 0, dropout: 0.3}
      experiment_2:
        run: [addis_casualty_4]
        bilstm: {units: [128, 64], dense: 0, loss: weighted}
      experiment_3:
        bilstm: {units: [128, 64], loss: weighted}
      experiment_4:
        optimizer: dbs_adam
      experiment_4_unscaled:
        optimizer: dbs_adam
        bilstm: {standardise: false}
      lstm_sgd:
        optimizer: sgd
        resamplers: [none]
        bilstm: {units: [64], dense: 0, merge: forward, loss: cross_entropy, lr: 0.01}
      lstm_smote:
        resamplers: [smote]
        bilstm: {units: [128, 64], dense: 0, merge: forward, loss: cross_entropy, lr: 0.01}
      plain_bilstm:
        resamplers: [none]
        bilstm: {loss: cross_entropy}
    # Each is laid over experiment_4. Each form of DBS-Adam also gets Adam at its mean rate.
    optimizers:
      dbs_adam: {optimizer: dbs_adam}
      dbs_adam_algorithm: {optimizer: dbs_adam, dbs_adam: {form: algorithm}, label: DBS-Adam (Algorithm 1)}
      adam: {optimizer: adam}
      amsgrad: {optimizer: amsgrad}
      adamw: {optimizer: adamw}
      adabound: {optimizer: adabound}
    sweeps:
      beta: [0.8, 0.9, 0.95, 0.99]
      alpha: [0.3, 0.5, 0.7]
      dropout: [0.3, 0.4, 0.5]

  fair_trial:
    seeds: [42, 123, 456, 789, 1024]
    common: {run: [addis, york, simulated]} # each with its paper's resampler

  rumc:
    splits: 20
    folds: 10
    common:
      run: [york]
      resamplers: [none, undersample]
      classical: {models: [random_tree, knn, logistic, random_forest]}
    search:
      k: [1, 2, 5, 10, 15, 20, 25]
      trees: [10, 25, 50, 100, 200, 400, 800, 1000]
      attributes: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17]

  leak_ladder:
    splits: 3
    common: {run: [addis], resamplers: [smote]}

  leaderboard:
    splits: {york: 20, york_linked: 10, addis: 10, simulated: 10, gb_linked: 1}
    sequence_units: [64, 32]

  logit:
    folds: 10
    planted: 200 # data sets for each kind of outcome
    cases: # each with the options of `crashsev logit`
      york:
        source: york_linked
        kind: ordered
        terms: >-
          I(light_conditions != 'Daylight') + urban_or_rural_area + speed_limit + road_user_age
          + I(road_user_sex == 'Male') + I(pedestrians_hurt > 0) + I(cyclists_hurt > 0)
          + I(motorcyclists_hurt > 0) + I(number_of_vehicles == 1) + number_of_casualties
          + I(road_surface_conditions != 'Dry') + I(road_type == 'Roundabout')
        random: [speed_limit, road_user_age]
        means: {speed_limit: ["I(light_conditions != 'Daylight')"]}
        periods: [2011]
      leeds:
        source: other/leeds_2009.csv
        terms: >-
          `Casualty Class` + `Sex of Casualty` + `Age of Casualty` + `Number of Vehicles`
          + I(`Lighting Conditions` != 'Daylight: street lights present')
          + I(`Road Surface` != 'Dry') + I(`Type of Vehicle`.str.contains('cycle'))
        random: [Age of Casualty]
        random_intercept: true

  reseeds: 6
