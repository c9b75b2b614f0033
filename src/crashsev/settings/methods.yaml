# The built-in models, resamplers, optimisers and losses. methods.py describes a record.

model:
  random_tree:
    label: Random tree
    class: crashsev.models.weka.random_tree
    settings: {attributes: classical.attributes}
    abilities: [float32]
  knn:
    label: Nearest neighbours
    class: crashsev.models.knn.TiedNeighbours
    settings: {k: classical.k}
    abilities: [float32]
  logistic:
    label: Logistic regression
    class: sklearn.linear_model.LogisticRegression
    params: {C: 10000.0, solver: newton-cholesky, tol: 1.0e-10}
  random_forest:
    label: Random forest
    class: crashsev.models.weka.random_forest
    settings: {n_estimators: classical.trees, attributes: classical.attributes}
    abilities: [float32]
  balanced_forest:
    label: Balanced forest
    class: imblearn.ensemble.BalancedRandomForestClassifier
    params: {min_samples_leaf: 3}
    settings: {n_estimators: classical.trees}
    abilities: [float32]
  ordered_logit:
    label: Ordered logit
    class: crashsev.models.ordered_logit.OrderedLogit
    abilities: [float32, scalable]
  ridge:
    label: Penalised ordered logit
    class: crashsev.models.ordered_logit.OrderedLogit
    params: {penalty: null}
    abilities: [float32, scalable, tunes]
  lightgbm:
    label: Boosted trees
    class: crashsev.models.boosting.Boosting
    abilities: [float32, scalable, tunes]
  shallow_boost:
    label: Shallow boosted trees
    class: crashsev.models.boosting.Boosting
    params: {shallow: true}
    abilities: [float32, scalable, tunes]
  ksi_boost:
    label: Randomised boosted trees for KSI
    class: crashsev.models.boosting.Boosting
    params: {ksi_only: true}
    abilities: [float32, scalable, tunes]
  bilstm:
    label: BiLSTM network
    class: crashsev.nn.bilstm.BiLSTMClassifier
    settings:
      optimizer: optimizer
      device: device
      units: bilstm.units
      dense: bilstm.dense
      merge: bilstm.merge
      dropout: bilstm.dropout
      standardise: bilstm.standardise
      loss: bilstm.loss
      focal_gamma: bilstm.focal_gamma
      focal_alpha: bilstm.focal_alpha
      lr: bilstm.lr
      batch_size: bilstm.batch_size
      max_epochs: bilstm.max_epochs
      patience: bilstm.patience
      monitor: bilstm.monitor
    abilities: [float32, tunes, network]

resampler:
  none:
    label: none
  undersample:
    label: undersampling
    class: imblearn.under_sampling.RandomUnderSampler
  smote:
    label: SMOTE
    class: crashsev.preprocessing.oversampling.Smote
    settings: {neighbours: resampling.neighbours, grow: resampling.grow}
  smote_nc:
    label: SMOTE-NC
    class: crashsev.preprocessing.oversampling.SmoteNC
    settings: {neighbours: resampling.neighbours, grow: resampling.grow}
  adasyn:
    label: ADASYN
    class: crashsev.preprocessing.oversampling.Adasyn
    settings: {neighbours: resampling.neighbours, grow: resampling.grow}
  smote_enn:
    label: SMOTE-ENN
    class: crashsev.preprocessing.oversampling.SmoteENN
    settings: {neighbours: resampling.neighbours, grow: resampling.grow, enn: resampling.enn}
  class_weight:
    label: class weights
    abilities: [weights_classes]
  threshold:
    label: moved thresholds
    abilities: [moves_thresholds]

# 1e-7 is the paper's eps, for every optimiser.
optimizer:
  adam:
    label: Adam
    class: crashsev.nn.optimizers.FusedAdam
    params: {eps: 1.0e-7}
    abilities: [in_step]
  dbs_adam:
    label: DBS-Adam
    class: crashsev.nn.dbs_adam.DBSAdam
    params: {eps: 1.0e-7}
    settings:
      form: dbs_adam.form
      alpha: dbs_adam.alpha
      beta: dbs_adam.beta
      d_min: dbs_adam.d_min
      d_max: dbs_adam.d_max
      z_max: dbs_adam.z_max
    abilities: [in_step]
  amsgrad:
    label: AMSGrad
    class: crashsev.nn.optimizers.FusedAdam
    params: {eps: 1.0e-7, amsgrad: true}
    abilities: [in_step]
  adamw:
    label: AdamW
    class: crashsev.nn.optimizers.FusedAdam
    params: {eps: 1.0e-7, weight_decay: 0.01, decoupled_weight_decay: true}
    abilities: [in_step]
  adabound:
    label: AdaBound
    class: crashsev.nn.optimizers.AdaBound
    params: {eps: 1.0e-7}
    abilities: [in_step]
  sgd:
    label: SGD
    class: torch.optim.SGD
    params: {fused: true}
    abilities: [in_step]

loss:
  focal:
    label: focal loss
    class: crashsev.nn.losses.FocalLoss
    abilities: [in_step]
  weighted:
    label: weighted cross-entropy
    class: crashsev.nn.losses.FocalLoss
    params: {gamma: 0, alpha: 1}
    abilities: [in_step, weights_classes]
  cross_entropy:
    label: cross-entropy
    class: crashsev.nn.losses.FocalLoss
    params: {gamma: 0, alpha: 1}
    abilities: [in_step]
