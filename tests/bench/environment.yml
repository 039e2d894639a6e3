# The peers that the benchmarks measure against.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy=2
  - pillow=12
  - scipy=1
  - nibabel=5.4
  - pydicom=3.0
  - python-xxhash=3
  - imagecodecs=2026.8
  - openjph=0.31
  - openjpeg=2.5
  - vtk-base=9.7
  - cuda-version=13.0
  - libnvcomp-dev=5.1
  - libnvjpeg-dev=13.0
