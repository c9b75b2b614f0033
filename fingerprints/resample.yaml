code: dae241bb4cec0a9e
libraries:
  imbalanced-learn: 0.14.2
  numpy: 2.4.6
  pyarrow: 27.0.0
  pydantic: 2.14.4
  ruamel-yaml: 0.19.1
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
  threadpoolctl: 3.8.0
methods:
  none: {}
  smote_enn:
    class: crashsev.preparation.oversampling.SmoteENN
    params:
      neighbours: 5
      grow: all
      enn: vote
  undersample:
    class: imblearn.under_sampling.RandomUnderSampler
settings: e1ec68b69e15a005
