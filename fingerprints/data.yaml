code: 1d43bdbfda94b11f
libraries:
  charset-normalizer: 3.5.3
  numpy: 2.4.6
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
  urllib3: 2.8.1
declarations: eb58232b4682596b
