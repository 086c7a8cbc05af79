# The conda route. The packages are listed once, in pyproject.toml.
name: memory-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - pip:
      - --editable .
