code: 9eb0a433f4f7a107
libraries:
  imbalanced-learn: 0.14.2
  joblib: 1.6.0
  lightgbm: 4.7.0
  numpy: 2.4.6
  pyarrow: 27.0.0
  pydantic: 2.14.4
  ruamel-yaml: 0.19.1
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
  threadpoolctl: 3.8.0
methods:
  balanced_forest:
    class: imblearn.ensemble.BalancedRandomForestClassifier
    params:
      min_samples_leaf: 3
      n_estimators: 100
    abilities:
    - float32
  knn:
    class: crashsev.models.knn.TiedNeighbours
    params:
      k: 1
    abilities:
    - float32
  lightgbm:
    class: crashsev.models.boosting.Boosting
    abilities:
    - float32
    - scalable
    - tunes
  logistic:
    class: sklearn.linear_model.LogisticRegression
    params:
      C: 10000.0
      solver: newton-cholesky
      tol: 1e-10
  ordered_logit:
    class: crashsev.models.ordered_logit.OrderedLogit
    abilities:
    - float32
    - scalable
  random_forest:
    class: crashsev.models.weka.random_forest
    params:
      n_estimators: 100
      attributes:
    abilities:
    - float32
  random_tree:
    class: crashsev.models.weka.random_tree
    params:
      attributes:
    abilities:
    - float32
settings: 1b1041297ecd60de
