server_sources += files(
  'bench.c',
  'decode.c',
  'encode.c',
)
