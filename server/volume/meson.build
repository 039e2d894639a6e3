server_sources += files(
  'box.c',
  'bricks.c',
  'description.c',
  'engine.c',
  'file.c',
  'slab.c',
  'slice.c',
  'spill.c',
  'trailer.c',
  'writer.c',
)
server_dependencies += dependency('libzstd')
server_sources += files('decoding.c')
