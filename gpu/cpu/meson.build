gpu_sources += files(
  'device.c',
  'parallel.c',
)
