code: 05821df7b9e01a74
libraries:
  charset-normalizer: 3.5.3
  distributed: 2026.11.0
  imbalanced-learn: 0.14.2
  joblib: 1.6.0
  matplotlib: 3.11.2
  numpy: 2.4.6
  pandas: 3.1.2
  platformdirs: 4.16.0
  pyarrow: 27.0.0
  pydantic: 2.14.4
  pyproj: 3.7.2
  python-calamine: 0.12.0
  python-dateutil: 2.9.0.post0
  requests: 2.34.2
  rich: 15.0.0
  ruamel-yaml: 0.19.1
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
  threadpoolctl: 3.8.0
  torch: 2.13.0
  urllib3: 2.8.1
methods: dcdbbb9888397cb4
settings: be05c235fddacaad
split:
  by:
  test_size:
  seed: 0
declarations: 219f5813586ee951
