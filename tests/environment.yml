# What ./run test installs on top of the build environment.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest=9
  - numpy=2
  - pillow=12
  - scipy=1
  - pydicom=3.0
  - nibabel=5.4
  - simpleitk=2.5
  - tifffile=2026
  - pylibjpeg=2.1
  - gdcm=3.2
  - pylibjpeg-openjpeg=2.5
  - python-xxhash=3
  - websockets=16
  - zstandard=0.25
  - zarr=3
  - aiohttp=3
  - fsspec>=2025
  - openapi-spec-validator=0.8
  - pyjwt=2
  - cryptography=50
  # Linters
  - clang-format=21
  - clang-tools=21
  - ruff=0.15
  - shellcheck=0.11
