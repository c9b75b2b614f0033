# The built-in models. settings/methods.py describes a record.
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
