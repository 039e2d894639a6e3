# FFmpeg has an environment of its own, since its text filters need ICU and the build's must not
# have it. voxwire links none of the filters.
channels:
  - conda-forge
dependencies:
  - ffmpeg=9.*=lgpl*
