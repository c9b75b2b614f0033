code: 39bf2eaeb66ad128
libraries:
  joblib: 1.6.0
  numpy: 2.4.6
  pyarrow: 27.0.0
  pydantic: 2.14.4
  rich: 15.0.0
  ruamel-yaml: 0.19.1
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
  threadpoolctl: 3.8.0
  torch: 2.13.0
methods:
  adam:
    class: crashsev.nn.bare_adam.BareAdam
    params:
      eps: 1e-07
    abilities:
    - in_step
  bilstm:
    class: crashsev.models.bilstm.BiLSTMClassifier
    params:
      optimizer: adam
      device: auto
      units:
      - 256
      - 128
      dense: 64
      merge: sum
      dropout: 0.4
      standardise: true
      loss: focal
      focal_gamma: 2.0
      focal_alpha: 0.25
      lr: 0.001
      batch_size: 32
      max_epochs: 30
      patience: 6
      monitor: auto
    abilities:
    - float32
    - tunes
    - network
  focal:
    class: crashsev.nn.losses.FocalLoss
    abilities:
    - in_step
settings: c72884950fa531f2
