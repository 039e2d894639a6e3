# What ./run installs to build voxwire. The browser's tools (client-js/environment.yml) and the
# test tools (tests/environment.yml) get environments of their own, which keeps ICU out of this one.
channels:
  - conda-forge
dependencies:
  - meson=1.10
  - ninja=1.13
  - pkg-config=0.29
  - gcc_linux-64=14
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - patchelf=0.17
  # CUDA
  - cuda-version=13.0
  - cuda-nvcc=13.0
  - cuda-cudart-static=13.0
  # Network
  - libuv=1.52
  - libwebsockets=4.3
  - jansson=2.15
  - openssl=3
  - jwt-cpp=0.7
  # Files and pictures
  - dcmtk=3.7
  - openjpeg=2.5
  - libjpeg-turbo=3
  - libpng=1.6
  - libtiff=4.7
  - libdeflate=1
  - libsqlite=3.53.4=h0737f62_* # built without ICU
  - libxml2-16=2.15.4=hbdfff7e_* # built without ICU
  - xxhash=0.8
  - libarchive=3.8
  - zlib=1.3
  - zstd=1.5
  # Structures
  - gemmi=0.7
  - python=3.14 # the newest that gemmi is built for
  # Unit tests
  - cmocka=2.0
