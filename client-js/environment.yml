# What ./run installs to build the WebAssembly decoder, the library and the viewer.
channels:
  - conda-forge
dependencies:
  - clang=21
  - lld=21
  - nodejs=24
