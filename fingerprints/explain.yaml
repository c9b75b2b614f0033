code: ce657e0862283ce4
libraries:
  charset-normalizer: 3.5.3
  lightgbm: 4.7.0
  numpy: 2.4.6
  pandas: 3.1.2
  platformdirs: 4.16.0
  pyarrow: 27.0.0
  pydantic: 2.14.4
  pyproj: 3.7.2
  python-calamine: 0.12.0
  python-dateutil: 2.9.0.post0
  requests: 2.34.2
  ruamel-yaml: 0.19.1
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
  threadpoolctl: 3.8.0
  urllib3: 2.8.1
methods:
  ksi_boost:
    class: crashsev.models.boosting.Boosting
    params:
      ksi_only: true
    abilities:
    - float32
    - scalable
    - tunes
  lightgbm:
    class: crashsev.models.boosting.Boosting
    abilities:
    - float32
    - scalable
    - tunes
  none: {}
  ridge:
    class: crashsev.models.ordered_logit.OrderedLogit
    params:
      penalty:
    abilities:
    - float32
    - scalable
    - tunes
settings: 36c3db834fbfaf2c
