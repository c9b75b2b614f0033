code: aa422344ff0a430c
libraries:
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  pydantic: 2.14.4
  ruamel-yaml: 0.19.1
  scikit-learn: 1.9.1
  scipy: 1.17.1
  threadpoolctl: 3.8.0
settings: 210c83a08ad8e09a
