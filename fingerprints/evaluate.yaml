code: 827c358c92b1f0cd
libraries:
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  pydantic: 2.14.4
  ruamel-yaml: 0.19.1
  scikit-learn: 1.9.1
  scipy: 1.17.1
